package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/index"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// start is what the first snapshot found. It is zero before that.
type start struct {
	tree    object.ID
	ignored []string // Sorted. Nothing below an ignored folder is listed.
}

func readStart(dir string) (start, error) {
	path := filepath.Join(dir, startFile)
	text, _, err := regular.ReadString(path, maxStoreFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return start{}, nil
	case err != nil:
		return start{}, err
	}
	// Going on without the list could publish what was ignored.
	body, ok := cutChecksum(text)
	if !ok {
		return start{}, fmt.Errorf("%s, which says what was ignored at the start, is damaged", path)
	}
	fields := strings.Split(body, "\x00")
	return start{tree: object.ID(fields[0]), ignored: fields[1:]}, nil
}

func (s start) write(dir string) error {
	body := strings.Join(append([]string{string(s.tree)}, s.ignored...), "\x00")
	return replaceWith(filepath.Join(dir, startFile), func(file *os.File) error {
		if _, err := file.WriteString(body + checksum(body)); err != nil {
			return err
		}
		return file.Sync()
	})
}

func (s start) lists(path string) bool {
	_, found := slices.BinarySearch(s.ignored, path)
	return found
}

func (s start) covers(path string) bool {
	for path = filepath.Clean(path); path != "." && path != "/"; path = filepath.Dir(path) {
		if s.lists(path) {
			return true
		}
	}
	return false
}

// IgnoredAtStart lists what the store in dir left out of its first snapshot, but nothing below an ignored folder.
func IgnoredAtStart(dir string) []string {
	first, _ := readStart(dir) // Whoever opens the store reports that.
	return first.ignored
}

// Untouched returns a test of whether a file was last changed before the store in dir took, or
// refused, its first snapshot. Until then every file passes. No program can set the time that it goes by.
func Untouched(dir string) func(path string) bool {
	var began unix.Stat_t
	if unix.Lstat(filepath.Join(dir, tooLargeFile), &began) != nil && unix.Lstat(filepath.Join(dir, startFile), &began) != nil {
		return func(string) bool { return true }
	}
	return func(path string) bool {
		var file unix.Stat_t
		return unix.Lstat(path, &file) == nil && index.StatOf(&file).Changed < index.StatOf(&began).Changed
	}
}
