package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// A write through a mapping shows only when its file is closed.
const watchedEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
	unix.IN_MOVE | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

// notifier is an inotify instance. fsnotify is no use here, since it cannot say that all events so
// far have been delivered.
type notifier struct {
	fd     int
	buffer []byte // It is nil while there is no instance.
}

func (n *notifier) add(dir string) (id int, err error) {
	if n.buffer == nil {
		if n.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
			return 0, err
		}
		n.buffer = make([]byte, 16<<10)
	}
	return unix.InotifyAddWatch(n.fd, dir, watchedEvents)
}

// drain returns the events since the last call, and reports whether they tell all.
func (n *notifier) drain() (events map[event]struct{}, complete bool) {
	events, complete = map[event]struct{}{}, true
	// A process that keeps writing must not keep the caller here.
	for reads := 0; n.buffer != nil && reads < 1000; reads++ {
		size, err := regular.Retry(func() (int, error) { return unix.Read(n.fd, n.buffer) })
		if err != nil {
			return events, complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := n.buffer[:size]; len(rest) > 0; {
			watch, mask := binary.NativeEndian.Uint32(rest), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			next := event{watch: int(watch), name: string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")), mode: object.ModeFile}
			if mask&unix.IN_ISDIR != 0 {
				next.mode = object.ModeTree
			}
			// An event without a name is about the folder itself, or says that others were lost.
			events[next], complete, rest = struct{}{}, complete && next.name != "", rest[end:]
		}
	}
	return nil, false
}

func (n *notifier) close() {
	if n.buffer != nil {
		_ = unix.Close(n.fd) // Nothing was written to it.
		n.buffer = nil
	}
}
