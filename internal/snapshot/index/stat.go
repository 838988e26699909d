package index

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// Stat is what shows that a file has not changed, cut to 32 bits a field as the index has it.
type Stat struct {
	Changed, Modified int64 // The ctime and the mtime, in nanoseconds.
	Inode, Size       uint32
}

// Time returns a time as a Stat has it.
func Time(seconds, nanoseconds int64) int64 { return int64(uint32(seconds))*1e9 + nanoseconds }

// StatOf returns that of a file.
func StatOf(stat *unix.Stat_t) Stat {
	return Stat{
		Changed: Time(stat.Ctim.Unix()), Modified: Time(stat.Mtim.Unix()),
		Inode: uint32(stat.Ino), Size: uint32(stat.Size),
	}
}

// Racy reports whether a file's times are within one tick of the file system's clock at a
// moment, so that a change right after it may not show in them.
func (s Stat) Racy(at int64) bool {
	tick := 10 * time.Millisecond
	if s.Modified%1e9 == 0 && s.Changed%1e9 == 0 {
		tick = 2 * time.Second
	}
	return max(s.Changed, s.Modified)+int64(tick) > at
}

// Touch returns the time by the clock of a file's file system, which may be another machine's.
func Touch(path string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Utimes(path, nil)
	if err == nil {
		err = unix.Stat(path, &stat)
	}
	if err != nil {
		return 0, &fs.PathError{Op: "touch", Path: path, Err: err}
	}
	return StatOf(&stat).Changed, nil
}
