package mirror

import (
	"os"

	"golang.org/x/sys/unix"
)

// clone makes a file that shares its blocks with another, if the file system can.
func clone(source *os.File, to location) bool {
	return unix.Fclonefileat(int(source.Fd()), to.dir, to.name, unix.CLONE_NOOWNERCOPY) == nil
}
