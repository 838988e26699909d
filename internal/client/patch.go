package client

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/snapshot/patch"
)

// Diff is a change to files. All of its text is untrusted.
type Diff struct {
	Files []FileDiff
	// Unlisted counts the files that changed too, and that no record names.
	Unlisted int
	// Missing says why some changes may not be in it.
	Missing string
}

// FileDiff is the change of one file.
type FileDiff struct {
	// Path is quoted as git does where it is not printable.
	Path string `json:"path"`
	// Text is for "git apply". It has several patches if a file's changes cannot be joined.
	Text    string `json:"text,omitempty"`
	Added   int    `json:"added,omitempty"`
	Deleted int    `json:"deleted,omitempty"`
	// Status is "new", "deleted" or empty.
	Status   string `json:"status,omitempty"`
	Binary   bool   `json:"binary,omitempty"`
	TooLarge bool   `json:"tooLarge,omitempty"`
}

// WriteTo writes the diff as one patch.
func (d Diff) WriteTo(w io.Writer) (written int64, err error) {
	for _, file := range d.Files {
		n, err := io.WriteString(w, file.Text)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Omission is something that a person who reads a diff does not see.
type Omission struct {
	Text  string   `json:"text"`
	Files []string `json:"files,omitempty"`
}

// Omissions is empty if the diff is the whole change.
func (d Diff) Omissions() (omissions []Omission) {
	if d.Missing != "" {
		omissions = append(omissions, Omission{Text: "changes may be missing from the diff: " + d.Missing})
	}
	if files := d.paths(func(file FileDiff) bool { return file.TooLarge }); files != nil {
		omissions = append(omissions, Omission{Text: "the diff leaves out these files, whose changes were too large to store", Files: files})
	}
	if files := d.paths(func(file FileDiff) bool { return protocol.MaskPattern.MatchString(file.Text) }); files != nil {
		omissions = append(omissions, Omission{Text: "the diff has a mask in the place of a secret, and git apply would write that into these files", Files: files})
	}
	if d.Unlisted > 0 {
		omissions = append(omissions, Omission{Text: fmt.Sprintf("more files changed than can be listed: the diff leaves out %d", d.Unlisted)})
	}
	return omissions
}

func (d Diff) paths(where func(FileDiff) bool) (paths []string) {
	for _, file := range d.Files {
		if where(file) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// LineKind is the part that a line has in a patch.
type LineKind int

// The kinds of line.
const (
	// LineFile begins a file's patch, and LineHeader is any other line before its first hunk.
	LineFile LineKind = iota
	LineHeader
	LineHunk
	LineContext
	LineAdded
	LineDeleted
	// LineBinary begins the encoded contents of a binary file, and LineEncoded is the rest of them.
	LineBinary
	LineEncoded
)

const fileHeader = "diff --git "

// Lines gives each line of the patch, without its newline.
func (f FileDiff) Lines() iter.Seq2[LineKind, string] {
	return func(yield func(LineKind, string) bool) {
		kind := LineHeader
		for line := range strings.Lines(f.Text) {
			line = strings.TrimSuffix(line, "\n")
			kind = kindAfter(kind, line)
			if !yield(kind, line) {
				return
			}
		}
	}
}

func kindAfter(previous LineKind, line string) LineKind {
	inHeader := previous == LineFile || previous == LineHeader
	switch {
	case strings.HasPrefix(line, fileHeader):
		return LineFile
	case strings.HasPrefix(line, "@@"):
		return LineHunk
	case previous == LineBinary || previous == LineEncoded:
		return LineEncoded
	case inHeader && line == "GIT binary patch":
		return LineBinary
	case inHeader:
		return LineHeader
	case strings.HasPrefix(line, "+"):
		return LineAdded
	case strings.HasPrefix(line, "-"):
		return LineDeleted
	}
	return LineContext
}

// diffOf gives each file one entry, however many parts changed it.
func diffOf(stored records.Diff) Diff {
	diff, positions := Diff{Unlisted: stored.Unlisted, Missing: stored.Missing}, map[string]int{}
	texts := map[string][]string{}
	add := func(path, text string, tooLarge bool) {
		if _, known := positions[path]; !known {
			positions[path] = len(diff.Files)
			diff.Files = append(diff.Files, FileDiff{Path: path})
		}
		file := &diff.Files[positions[path]]
		texts[path], file.TooLarge = append(texts[path], text), file.TooLarge || tooLarge
	}
	for _, part := range stored.Parts {
		if part.Path != "" {
			add(part.Path, part.Text, part.TooLarge)
			continue
		}
		for rest := part.Text; rest != ""; {
			end := strings.Index(rest, "\n"+fileHeader) + 1
			if end == 0 {
				end = len(rest)
			}
			add(pathIn(rest), rest[:end], false)
			rest = rest[end:]
		}
	}
	for i, file := range diff.Files {
		diff.Files[i].Text = patch.Join(texts[file.Path]...)
		diff.Files[i].describe()
	}
	diff.Files = slices.DeleteFunc(diff.Files, func(file FileDiff) bool { return file.Text == "" })
	return diff
}

// pathIn reads a patch's first line. It gives both names if they differ.
func pathIn(patch string) string {
	line, _, _ := strings.Cut(patch, "\n")
	names := strings.TrimPrefix(line, fileHeader)
	path := strings.Replace(names[:len(names)/2], "a/", "", 1)
	if strings.Replace(names[len(names)/2:], "b/", "", 1) != " "+path {
		return names
	}
	return path
}

// describe fills in what follows from the text.
func (f *FileDiff) describe() {
	patches, isNew, isDeleted := 0, false, false
	for kind, line := range f.Lines() {
		switch kind {
		case LineFile:
			patches, isDeleted = patches+1, false
		case LineHeader:
			isNew = isNew || patches == 1 && strings.HasPrefix(line, "new file mode ")
			isDeleted = isDeleted || strings.HasPrefix(line, "deleted file mode ")
		case LineAdded:
			f.Added++
		case LineDeleted:
			f.Deleted++
		case LineBinary:
			f.Binary = true
		}
	}
	if isDeleted {
		f.Status = "deleted"
	} else if isNew {
		f.Status = "new"
	}
}
