package local

import "golang.org/x/sys/unix"

// canReuseCopies is false on tmpfs, where a write through a mapping may leave a file's times as they were.
func canReuseCopies(dir string) bool {
	var system unix.Statfs_t
	return unix.Statfs(dir, &system) == nil && system.Type != unix.TMPFS_MAGIC
}
