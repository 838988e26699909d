// Package patch writes changes to files as patches for "git apply", and merges them.
package patch

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/object"
)

const (
	// maxCompared is the size of the largest file that is read into memory to be compared.
	maxCompared = 64 << 20
	shortID     = 7
)

// File is the patch of one file, with its numbers of lines. A binary file has none.
type File struct {
	protocol.Diff
	Added, Deleted int
}

// Of returns the patch of a change. One of more than limit bytes is TooLarge, and keeps its header.
// If mask is not nil, it rewrites both versions first: neither a binary patch nor a cut hunk can be searched afterwards.
func Of(db *object.Database, change object.Change, limit int, mask func([]byte) []byte) (File, error) {
	before, err := readVersion(db, change.Old)
	if err != nil {
		return File{}, fmt.Errorf("reading the earlier %s: %w", Quote(change.Path), err)
	}
	after, err := readVersion(db, change.New)
	if err != nil {
		return File{}, fmt.Errorf("reading %s: %w", Quote(change.Path), err)
	}
	if mask != nil {
		before.data, after.data = mask(before.data), mask(after.data)
	}
	return format(change.Path, before, after, limit), nil
}

func format(path string, before, after version, limit int) File {
	switch {
	case before.Entry == after.Entry:
		return File{}
	case !section{path, before, after}.changesType():
		return section{path, before, after}.format(limit)
	}
	// Git writes a change of type as a deletion and an addition. Neither must apply without the other.
	deletion, addition := section{path: path, before: before}, section{path: path, after: after}
	first, second := deletion.format(limit), addition.format(limit)
	both := File{Diff: protocol.Diff{Text: first.Text + second.Text}, Added: second.Added, Deleted: first.Deleted}
	if first.TooLarge || second.TooLarge || len(both.Text) > limit {
		both.Diff = protocol.Diff{Text: deletion.omitted().Text + addition.omitted().Text, TooLarge: true}
	}
	return both
}

// version is a file before or after a change.
type version struct {
	object.Entry
	data []byte
	// unread is set if the contents are too large to compare, or are not kept.
	unread bool
}

func readVersion(db *object.Database, entry object.Entry) (version, error) {
	v := version{Entry: entry}
	switch entry.Mode {
	case 0:
		return v, nil
	case object.ModeGitlink:
		v.data = fmt.Appendf(nil, "Subproject commit %s\n", entry.ID)
		return v, nil
	}
	size, err := db.Size(entry.ID)
	if v.unread = size > maxCompared; err != nil || v.unread {
		return v, err
	}
	v.data, err = db.ReadBlob(entry.ID)
	v.unread = snapshot.IsPlaceholder(v.data)
	return v, err
}

// isText is false of other encodings too, since patches travel in JSON.
func (v version) isText() bool { return !hasNUL(v.data) && utf8.Valid(v.data) }

func (v version) name(prefix, path string) string {
	if !v.Exists() {
		return "/dev/null"
	}
	return Quote(prefix + path)
}

// section is what a patch has under one line "diff --git".
type section struct {
	path          string
	before, after version
}

func (s section) changesType() bool {
	return s.before.Exists() && s.after.Exists() && s.before.Mode != s.after.Mode && (!s.before.Mode.IsRegular() || !s.after.Mode.IsRegular())
}

func (s section) format(limit int) (file File) {
	switch {
	case s.before.ID == s.after.ID:
		file.Text = s.modes()
		return file
	case s.before.unread || s.after.unread:
	case s.before.isText() && s.after.isText():
		file = s.text()
	default:
		file.Text = s.binary(limit)
	}
	if file.Text == "" || len(file.Text) > limit {
		file.Diff = s.omitted()
	}
	return file
}

func (s section) text() (file File) {
	var out strings.Builder
	before, after := splitLines(s.before.data), splitLines(s.after.data)
	edits := diffLines(before, after)
	writeHunks(&out, origin{}, before, after, edits)
	for _, e := range edits {
		file.Added += e.ReplEnd - e.ReplStart
		file.Deleted += e.End - e.Start
	}
	file.Text = s.withHunks(out.String())
	return file
}

func (s section) withHunks(hunks string) string {
	if hunks == "" {
		return s.header(shortID)
	}
	return fmt.Sprintf("%s--- %s\n+++ %s\n%s", s.header(shortID), endName(s.before.name("a/", s.path)), endName(s.after.name("b/", s.path)), hunks)
}

// endName marks where a name with spaces ends.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// binary is empty if it would be over the limit. It has the hunk for "git apply -R" where that fits too.
func (s section) binary(limit int) string {
	forward := binaryHunk(s.before.data, s.after.data, limit)
	if forward == "" {
		return ""
	}
	text := s.header(s.idLength()) + "GIT binary patch\n" + forward
	return text + binaryHunk(s.after.data, s.before.data, limit-len(text))
}

func (s section) omitted() protocol.Diff {
	notice := fmt.Sprintf("Binary files %s and %s differ\n", s.before.name("a/", s.path), s.after.name("b/", s.path))
	return protocol.Diff{Text: s.header(shortID) + notice, TooLarge: true}
}

func (s section) modes() string {
	text := fmt.Sprintf("diff --git %s %s\n", Quote("a/"+s.path), Quote("b/"+s.path))
	switch {
	case !s.before.Exists():
		text += fmt.Sprintf("new file mode %s\n", s.after.Mode)
	case !s.after.Exists():
		text += fmt.Sprintf("deleted file mode %s\n", s.before.Mode)
	case s.before.Mode != s.after.Mode:
		text += fmt.Sprintf("old mode %s\nnew mode %s\n", s.before.Mode, s.after.Mode)
	}
	return text
}

func (s section) header(digits int) string {
	none := object.ID(strings.Repeat("0", digits))
	text := s.modes() + fmt.Sprintf("index %.*s..%.*s", digits, cmp.Or(s.before.ID, none), digits, cmp.Or(s.after.ID, none))
	if s.before.Mode == s.after.Mode {
		text += " " + s.after.Mode.String()
	}
	return text + "\n"
}

func (s section) idLength() int { return len(cmp.Or(s.before.ID, s.after.ID)) }
