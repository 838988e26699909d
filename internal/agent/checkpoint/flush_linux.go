package checkpoint

import "golang.org/x/sys/unix"

func flushDescriptor(fd int, wholeVolume bool) {
	if wholeVolume {
		_ = unix.Syncfs(fd)
	} else {
		_ = unix.Fdatasync(fd)
	}
}
