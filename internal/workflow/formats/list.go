package formats

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats/arcturn"
	"baton.dev/baton/internal/workflow/formats/foreign"
	"baton.dev/baton/internal/workflow/formats/octomind"
	"baton.dev/baton/internal/workflow/formats/pikit"
)

// ErrNotFound says that an argument is neither a file nor the name of a workflow.
var ErrNotFound = errors.New("no such file or workflow")

// Entry is a workflow that can be run by name.
type Entry struct {
	Name        string
	Format      Format
	Path        string
	Description string
}

// List finds the workflows of a project, and those in the user's home directory, where each tool
// keeps them. They are sorted by name. A file hides later ones of its name and format; of
// two formats, Find takes the first.
func List(dir string, opts Options) []Entry {
	opts.Dir = dir
	places := []struct {
		format     Format
		dirs       []string
		extensions []string
	}{
		{Native, foreign.Under(dir, ".baton/workflows"), []string{".yaml", ".yml", ".json", ".toml", ".md"}},
		{Pikit, pikit.WorkflowDirs(opts), []string{".yml", ".yaml"}},
		{Arcturn, arcturn.WorkflowDirs(opts), []string{".md"}},
		{Octomind, octomind.WorkflowDirs(opts), []string{".toml"}},
	}
	var entries []Entry
	for _, place := range places {
		for _, dir := range place.dirs {
			for _, path := range foreign.FilesIn(dir, place.extensions...) {
				if entry := describe(path, place.format); !strings.EqualFold(foreign.Stem(path), "README") {
					entries = append(entries, entry)
				}
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Name == b.Name && a.Format == b.Format })
}

// describe reads no more of a file than a list shows. A faulty file is listed too, so that
// running it says what is wrong.
func describe(path string, usual Format) Entry {
	entry := Entry{Name: foreign.Stem(path), Format: usual, Path: path}
	f, _ := source.Read(path)
	if f == nil {
		return entry
	}
	var holder *source.Node
	entry.Format = FormatOf(f)
	switch entry.Format {
	case Octomind:
		holder, _ = source.ParseTOML(f)
	case Arcturn:
		holder, _ = source.Frontmatter(f)
		entry.Name = cmp.Or(arcturn.Name(holder), entry.Name)
	default:
		documents, _ := source.ParseYAML(f)
		if IsPikit(documents) {
			entry.Format, holder = Pikit, documents[0]
		} else if len(documents) == 0 {
			entry.Format = usual
		}
		for _, document := range documents {
			if document.Get("kind").Value() == kindWorkflow {
				holder = document.Get("spec")
			}
		}
	}
	entry.Description = holder.Get("description").Value()
	return entry
}

// Find returns the path of a file, or of the workflow of that name in opts.Dir.
func Find(fileOrName string, opts Options) (string, error) {
	if info, err := source.Stat(fileOrName); err == nil && !info.IsDir() || errors.Is(err, os.ErrPermission) {
		return fileOrName, nil
	}
	var names []string
	var alike string
	for _, entry := range List(opts.Dir, opts) {
		if entry.Name == fileOrName {
			return entry.Path, nil
		}
		// A mistyped path must not pass for a name.
		if entry.Format == Arcturn && entry.Name == arcturn.NormalName(fileOrName) && !strings.ContainsAny(fileOrName, "./") {
			alike = entry.Path
		}
		names = append(names, entry.Name)
	}
	if alike != "" {
		return alike, nil
	}
	hint := cmp.Or(diag.DidYouMean(fileOrName, names), `"baton list" shows the names`)
	return "", fmt.Errorf("%w: %q; %s", ErrNotFound, fileOrName, hint)
}
