package tools

import (
	"context"
	"fmt"
	"strings"

	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/tools/images"
)

const (
	readHelp = "Read a text file, with a number before each line, look at a PNG, JPEG, GIF or WebP image, or list a directory. " +
		"Paths are relative to the working directory and must stay inside the workspace. " +
		"A long file comes in parts: go on with offset."
	readSchema = `{"type":"object","required":["path"],"properties":{
		"path":{"type":"string"},
		"offset":{"type":"integer","description":"First line to read, from 1."},
		"limit":{"type":"integer","description":"Most lines to read."}}}`

	maxLineShown = 2000
	// sniffLength is enough of a file to tell an image by.
	sniffLength = 16
)

type readArgs struct {
	Path          string
	Offset, Limit int
}

func (b builtin) read(ctx context.Context, args readArgs) (result Result, err error) {
	name, err := b.place.Resolve(args.Path)
	if err != nil {
		return result, err
	}
	if info, statErr := b.place.Root.Stat(name); statErr == nil && info.IsDir() {
		result.Text, err = b.list(name)
	} else if images.Is(b.place.Start(name, sniffLength)) {
		return b.readImage(name)
	} else {
		result.Text, err = b.readLines(ctx, name, args)
	}
	return result, err
}

func (b builtin) readImage(name string) (Result, error) {
	data, err := b.place.ReadFile(name)
	if err != nil {
		return Result{}, err
	}
	image, about, err := images.Prepare([]byte(data))
	if err != nil {
		return Result{}, err
	}
	return Result{Text: about, Images: []conversation.Image{image}}, nil
}

func (b builtin) readLines(ctx context.Context, name string, args readArgs) (string, error) {
	var out strings.Builder
	first, count := max(args.Offset, 1), 0
	for text, err := range b.place.Lines(ctx, name) {
		if err != nil {
			return "", err
		}
		count++
		if count < first {
			continue
		}
		line := fmt.Sprintf("%d\t%s\n", count, b.shorten(string(text), maxLineShown))
		if count > first && (out.Len()+len(line) > b.limit || count-first == args.Limit) {
			b.noteRead(name, first, count, count-first != args.Limit)
			return fmt.Sprintf("%s[The file goes on: read from offset %d.]", &out, count), nil
		}
		out.WriteString(line)
	}
	b.noteRead(name, first, 0, false)
	if count < first {
		return fmt.Sprintf("[The file has %d lines.]", count), nil
	}
	return out.String(), nil
}

// noteRead records that the lines from first up to next were shown. At the end of the file, next is zero.
func (b builtin) noteRead(name string, first, next int, cut bool) {
	value, _ := b.unread.Load(name)
	switch unread, partly := value.(int); {
	case partly && first <= unread && next == 0:
		b.unread.Delete(name)
	case partly && first <= unread && next > unread, !partly && cut:
		b.unread.Store(name, next)
	}
}

func (b builtin) shorten(line string, limit int) string {
	limit = min(limit, b.limit/2)
	if len(line) > limit {
		return fmt.Sprintf("%s[… %d more bytes]", strings.ToValidUTF8(line[:limit], ""), len(line)-limit)
	}
	return line
}

func (b builtin) list(dir string) (string, error) {
	entries, err := b.place.List(dir)
	var out strings.Builder
	for _, entry := range entries {
		out.WriteString(entry.Name())
		if entry.IsDir() {
			out.WriteByte('/')
		}
		out.WriteByte('\n')
	}
	return out.String(), err
}
