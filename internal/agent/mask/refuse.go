package mask

import (
	"fmt"
	"io"
)

// FoundError says that a stream holds a secret. It names the mask, and never the value.
type FoundError struct{ Mask string }

func (e *FoundError) Error() string { return fmt.Sprintf("it holds a secret, %s", e.Mask) }

// Copy copies a stream unchanged, for data that a mask would spoil. Where String would mask something,
// it stops with a *FoundError, and has written no byte of that.
func (m *Masker) Copy(to io.Writer, from io.Reader) (int64, error) {
	if m.IsEmpty() {
		return io.Copy(to, from)
	}
	w := m.Writer(to)
	n, err := io.Copy(refuser{w}, from)
	if err == nil {
		err = w.Flush()
	}
	return n, err
}

// refuser is a Writer that releases nothing once it has found something.
type refuser struct{ w *Writer }

func (r refuser) Write(p []byte) (int, error) {
	w := r.w
	if w.take(w.masker.current(), p); len(w.scanner.spans) > 0 {
		return 0, &FoundError{w.scanner.spans[0].mask}
	}
	return len(p), w.release(w.scanner.settled())
}
