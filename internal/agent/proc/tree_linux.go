package proc

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func harden() error {
	return errors.Join(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

func children() []int {
	// Having none is the usual case, and one system call finds that out.
	err := unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	if errors.Is(err, unix.ECHILD) {
		return nil
	}
	var pids []int
	self := int64(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && statField(entry.Name(), parentField) == self {
			pids = append(pids, pid)
		}
	}
	return pids
}
