// Package source reads text files into trees that remember their lines, and decodes those trees
// strictly. YAML, JSON and TOML share one tree, so they share their limits and their messages.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"baton.dev/baton/internal/source/diag"
)

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 1 << 20

// File is the text of a file: UTF-8, with no byte order mark, and "\n" at the end of lines.
type File struct {
	Path string
	Text string

	lineStarts []int
}

// Read reads a text file. The file is nil when there are problems.
func Read(path string) (*File, diag.List) {
	data, err := readAtMost(path, MaxSize+1)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, diag.List{{File: path, Message: "cannot read the file: " + err.Error()}}
	}
	return FromBytes(path, data)
}

func readAtMost(path string, size int64) ([]byte, error) {
	f, err := onDisk(os.Open, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, size))
}

// FromBytes is the one place where bytes become text. The file is nil when there are problems.
func FromBytes(path string, data []byte) (*File, diag.List) {
	if len(data) > MaxSize {
		return nil, diag.List{{File: path, Message: "the file is larger than the limit of 1 MiB"}}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, diag.List{{File: path, Message: "cannot read the file as text: " + err.Error()}}
	}
	f := &File{Path: path, Text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))}
	start := 0
	for line := range strings.Lines(f.Text) {
		f.lineStarts = append(f.lineStarts, start)
		start += len(line)
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, diag.List{f.Problem(len(f.lineStarts), "the file is not UTF-8 text", "save it as UTF-8")}
		}
	}
	return f, nil
}

// Lines is the number of lines.
func (f *File) Lines() int { return len(f.lineStarts) }

// Line is the text of a line, counted from 1, without its end. It is empty outside the file.
func (f *File) Line(number int) string {
	line, _, _ := strings.Cut(f.From(number), "\n")
	return line
}

// From is the text from the start of a line to the end of the file.
func (f *File) From(line int) string {
	if line < 1 || line > f.Lines() {
		return ""
	}
	return f.Text[f.lineStarts[line-1]:]
}

// Problem is an error at a line of the file.
func (f *File) Problem(line int, message, hint string) diag.Problem {
	return diag.Problem{File: f.Path, Line: line, Message: message, Hint: hint}
}

// pasteHint explains a syntax error that comes from copying a file out of a web page or a chat.
func (f *File) pasteHint(line int) string {
	if strings.HasPrefix(strings.TrimSpace(f.Text), "```") {
		return "remove the ``` lines around the text"
	}
	for _, near := range []int{line, line - 1} {
		if strings.Contains(f.Line(near), "\u00a0") {
			return fmt.Sprintf("line %d has a no-break space; type an ordinary one in its place", near)
		}
	}
	return ""
}

// LineAt is the line that holds a byte.
func (f *File) LineAt(offset int) int {
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

// Quote shows a user's text in a message: quoted, and cut if it is long.
func Quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return fmt.Sprintf("%q", text)
}
