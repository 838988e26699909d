package checkpoint

import (
	"bytes"
	"os"

	"baton.dev/baton/internal/agent/workspace"
)

// slack is how far a file may grow past twice its compacted size. Most never get there.
const slack = 16 << 20

// Compact follows Write. It rewrites a file that has grown much, without what later entries have
// replaced, since a large file that each turn changes would fill the volume.
func (f *File) Compact() error {
	if f.file == nil || f.size < 2*f.compacted+slack {
		return nil
	}
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if present, _ := os.Lstat(f.path); !os.SameFile(info, present) {
		return nil // A later attempt has taken over.
	}
	var state State
	if intact, err := f.readAll(f.file, f.size, state.add); err != nil {
		return err
	} else if intact < f.size {
		return errDamaged
	}
	f.tag = nil
	for _, entry := range state.entries() {
		if err := f.Append(entry); err != nil {
			return err
		}
	}
	contents := f.unwritten
	f.unwritten, f.compacted = nil, int64(len(contents))
	return f.replace(bytes.NewReader(contents))
}

// entries add up to the state. Each is small, and the progress comes last, so that none counts without the others.
func (s *State) entries() (entries []Entry) {
	for i := range s.History {
		entries = append(entries, Entry{Conversation: &s.History[i]})
	}
	for name, edit := range s.Edits.Files {
		entries = append(entries, Entry{Edits: &workspace.Edits{Files: map[string]workspace.Edit{name: edit}}})
	}
	return append(entries, Entry{Edits: &workspace.Edits{Dir: s.Edits.Dir, Folders: s.Edits.Folders, Stash: s.Edits.Stash}, Progress: s.Progress, Result: s.Result})
}
