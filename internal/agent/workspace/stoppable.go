package workspace

import (
	"context"
	"io"
)

// Stoppable returns a reader that fails once ctx has ended, for a file that takes long to read.
func Stoppable(ctx context.Context, r io.Reader) io.Reader { return stoppable{r, ctx.Err} }

type stoppable struct {
	io.Reader
	stopped func() error
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.stopped(); err != nil {
		return 0, err
	}
	return s.Reader.Read(p)
}
