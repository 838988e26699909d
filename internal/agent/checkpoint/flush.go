package checkpoint

import "sync/atomic"

// flushedPadding is how far a file that is flushed is kept longer than its entries. To flush a write into
// blocks that the file has already takes no change to the file system's own data, and a third less CPU time.
const flushedPadding = 256 << 10

// Flusher sends a file to its disk in the background, for as long as the process lives. Failures are
// left alone, since the kernel writes it a little later in any case.
type Flusher struct {
	asked       chan struct{}
	wholeVolume atomic.Bool
}

// NewFlusher returns one for a file.
func NewFlusher(file *File) *Flusher {
	file.padding = flushedPadding
	f := &Flusher{asked: make(chan struct{}, 1)}
	go func() {
		for range f.asked {
			file.flush(f.wholeVolume.Swap(false))
		}
	}()
	return f
}

// Flush returns at once. With wholeVolume, all else that was written on the file's volume is flushed too.
func (f *Flusher) Flush(wholeVolume bool) {
	if wholeVolume {
		f.wholeVolume.Store(true)
	}
	select {
	case f.asked <- struct{}{}:
	default:
	}
}

// flush is the only method that another goroutine may call. It turns to a file that takes the place of the one it had.
func (f *File) flush(wholeVolume bool) {
	for file := f.latest.Load(); file != nil; file = f.latest.Load() {
		conn, err := file.SyscallConn()
		if err == nil {
			err = conn.Control(func(fd uintptr) { flushDescriptor(int(fd), wholeVolume) })
		}
		if err == nil || file == f.latest.Load() {
			return
		}
	}
}
