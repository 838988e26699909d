// Package instructions finds what a project tells its agents, in AGENTS.md or CLAUDE.md, as it was
// when the run began.
package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/snapshot/history"
	"baton.dev/baton/internal/snapshot/object"
)

// maxBytes bounds the files together.
const maxBytes = 64 << 10

const heading = "\n\nThe project gives these instructions. Follow them where your task does not say otherwise; " +
	"of two files, the later one wins.\n"

// names are in the order of preference.
var names = []string{"AGENTS.md", "CLAUDE.md"}

// Files are the instructions for one directory, the outermost first.
type Files struct {
	found []file
	// passedOver says of each file that exists, but cannot be used, why that is.
	passedOver []string
}

type file struct {
	// path is relative to the directory.
	path, origin, text string
}

// Find takes one file from each folder, from the top of the repository down to dir.
func Find(start history.Start, dir string) (Files, error) {
	sources, err := sourcesOf(start)
	if err != nil {
		return Files{}, err
	}
	return find(sources, start.Root, dir)
}

// FindInBase is Find in the commit of a base branch alone, for a workspace that holds a fork's files.
func FindInBase(start history.Start, base object.ID, dir string) (Files, error) {
	if base == "" || start.Objects == nil {
		return Files{}, nil
	}
	commit, err := start.Objects.ReadCommit(base)
	if err != nil {
		return Files{passedOver: []string{fmt.Sprintf("no instructions are sent, since the base branch cannot be read: %v", err)}}, nil
	}
	return find([]source{inTree(fmt.Sprintf("commit %.7s of the base branch", base), start.Objects, commit.Tree)}, start.Root, dir)
}

func find(sources []source, root, dir string) (files Files, err error) {
	relative, err := filepath.Rel(root, dir)
	if err != nil || !filepath.IsLocal(relative) {
		return files, nil // A directory outside the project has none of its instructions.
	}
	folder := "."
	for part := range strings.SplitSeq(strings.TrimSuffix("./"+relative, "/."), "/") {
		folder = path.Join(folder, part)
		if err := files.addFrom(sources, folder, relative); err != nil {
			return files, err
		}
	}
	return files, nil
}

func (f *Files) addFrom(sources []source, folder, dir string) error {
	for _, name := range names {
		shown, _ := filepath.Rel(dir, path.Join(folder, name)) // Both are local.
		text, origin, err := read(sources, path.Join(folder, name))
		switch _, unusable := errors.AsType[unusableError](err); {
		case unusable:
			f.passedOver = append(f.passedOver, fmt.Sprintf("%s is not sent: %v", shown, err))
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return fmt.Errorf("%s: %w", shown, err)
		case text != "":
			if !slices.ContainsFunc(f.found, func(outer file) bool { return outer.text == text }) {
				f.found = append(f.found, file{shown, origin, text})
			}
			return nil
		}
	}
	return nil
}

// AddTo returns a system prompt with the files that it does not hold already. They get about a sixth
// of a context window at most, and the nearest is the last to be cut.
func (f Files) AddTo(system string, contextWindow int64, log *activity.Log) string {
	for _, reason := range f.passedOver {
		log.Remarkf("%s", reason)
	}
	room := maxBytes
	if contextWindow > 0 {
		room = int(min(maxBytes, contextWindow/2))
	}
	added := ""
	for _, file := range slices.Backward(f.found) {
		if strings.Contains(system, file.text) {
			continue
		}
		text := file.text
		if len(text) > room {
			log.Remarkf("only the first %d bytes of %s are sent, from %s", room, file.path, file.origin)
			text = strings.ToValidUTF8(text[:room], "") + "\n[The file goes on: read it for the rest.]"
		} else {
			log.Remarkf("%s is sent, from %s", file.path, file.origin)
		}
		room = max(room-len(text), 0)
		added = fmt.Sprintf("\n<instructions path=%q>\n%s\n</instructions>\n", file.path, text) + added
	}
	if added == "" {
		return system
	}
	return system + heading + added
}
