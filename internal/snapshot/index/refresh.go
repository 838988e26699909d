package index

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// Refresh gives each entry of a copied index the Stat of a file that has its object, and the same
// owner as the index. With a zero Stat, git reads the file. An index that is split or cannot be read
// stays as it is. Nothing else may use the git folder meanwhile.
func Refresh(gitDir string, format object.Format, statOf func(*Entry) Stat) error {
	path := filepath.Join(gitDir, "index")
	text, info, errRead := regular.ReadString(path, maxSize)
	index, err := parse(text, format.Size())
	if errors.Join(errRead, err) != nil || index.link != "" {
		return nil //nolint:nilerr // That only costs time.
	}
	owner, data := info.Sys().(*syscall.Stat_t), []byte(text[:len(text)-format.Size()])
	for i := range index.Entries {
		e := &index.Entries[i]
		stat := statOf(e)
		fields := [...]uint32{
			uint32(stat.Changed / 1e9), uint32(stat.Changed % 1e9), uint32(stat.Modified / 1e9), uint32(stat.Modified % 1e9),
			uint32(owner.Dev), stat.Inode, number(e.fixed[24:]), owner.Uid, owner.Gid, stat.Size,
		}
		for n, field := range fields {
			binary.BigEndian.PutUint32(data[int(e.offset)+4*n:], field)
		}
	}
	sum := format.New()
	sum.Write(data)
	return errors.Join(os.Remove(path), os.WriteFile(path, sum.Sum(data), info.Mode()))
}
