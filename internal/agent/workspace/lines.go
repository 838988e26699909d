package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/protocol/lines"
)

// blockSize is more than most files have, and fits a processor's cache.
const blockSize = 128 << 10

// Lines yields the lines of a text file, without their ends or a byte order mark. A line is valid until
// the next is asked for. An error is last.
func (p *Place) Lines(ctx context.Context, name string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for block, err := range p.NewReader().Blocks(ctx, File{Name: name}) {
			if err != nil {
				yield(nil, err)
				return
			}
			for line := range bytes.Lines(block) {
				if !yield(WithoutEnd(line), nil) {
					return
				}
			}
		}
	}
}

// WithoutEnd takes the LF or CRLF off a line.
func WithoutEnd(line []byte) []byte {
	_, text, _ := bufio.ScanLines(line, true)
	return text
}

// Reader reads text files, one at a time, into the same memory.
type Reader struct {
	place *Place
	// start holds a file's first bytes, and rest what is masked of a file that has more.
	start, rest []byte
}

// NewReader returns a Reader of the place's files.
func (p *Place) NewReader() *Reader { return &Reader{place: p, start: make([]byte, blockSize)} }

// Blocks yields a text file in blocks of whole lines, without a byte order mark. A block is valid until
// the next is asked for. An error is last.
func (r *Reader) Blocks(ctx context.Context, file File) iter.Seq2[[]byte, error] {
	return r.blocks(ctx, file, r.place.Secrets)
}

// MayHold reports whether a test passes for any block of a file before it is masked. That is much
// quicker to find out, and serves to leave files out.
func (r *Reader) MayHold(ctx context.Context, file File, test func(block []byte) bool) (bool, error) {
	for block, err := range r.blocks(ctx, file, nil) {
		if err != nil || test(block) {
			return err == nil, err
		}
	}
	return false, nil
}

func (r *Reader) blocks(ctx context.Context, file File, secrets *mask.Masker) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		source, err := r.place.openFile(file)
		if err != nil {
			yield(nil, err)
			return
		}
		defer source.Close()
		length, err := io.ReadFull(source, r.start)
		switch start := r.start[:length]; {
		case errors.Is(err, io.EOF):
			return
		case bytes.IndexByte(start[:min(length, sniffLength)], 0) >= 0:
			yield(nil, fmt.Errorf("%s is not UTF-8 text", file.Name))
			return
		case errors.Is(err, io.ErrUnexpectedEOF):
			yield(withoutMark(secrets.Bytes(start)), nil)
			return
		case err == nil:
			err = r.stream(secrets.Reader(Stoppable(ctx, io.MultiReader(bytes.NewReader(start), source))), yield)
		}
		if err != nil {
			yield(nil, fmt.Errorf("reading %s: %w", file.Name, err))
		}
	}
}

func (r *Reader) stream(source io.Reader, yield func([]byte, error) bool) error {
	if r.rest == nil {
		r.rest = make([]byte, blockSize)
	}
	blocks := bufio.NewScanner(source)
	blocks.Buffer(r.rest, maxInMemory)
	blocks.Split(lines.ScanBlocks)
	for first := true; blocks.Scan() && blocks.Err() == nil; first = false {
		block := blocks.Bytes()
		if first {
			block = withoutMark(block)
		}
		if !yield(block, nil) {
			return nil
		}
	}
	return blocks.Err()
}

// withoutMark leaves an empty line of a file that has only the mark.
func withoutMark(block []byte) []byte {
	if block = bytes.TrimPrefix(block, []byte("\uFEFF")); len(block) == 0 {
		return []byte{'\n'}
	}
	return block
}
