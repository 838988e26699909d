package history

import (
	"fmt"

	"baton.dev/baton/internal/protocol/shellword"
	"baton.dev/baton/internal/snapshot/object"
)

// copyCommand unpacks, into a new folder, the present versions of the files that a reversal replaces,
// and those that each of its groups replaced. Unlike a patch it works whatever has changed since, and it
// has what a person saved during one step and the next overwrote. It is empty if there is no such version.
func (f *reversedFiles) copyCommand(groups []*group, replaced []object.Change) (string, error) {
	db := f.store.Objects()
	var versions []object.Change
	add := func(folder string, changes []object.Change) {
		for _, change := range changes {
			if change.Old.Exists() && db.Has(change.Old.ID) && !f.isPlaceholder(change.Old) {
				if id, err := f.store.Resolve(change.Path, change.Old.ID); err == nil { // Or else the pointer has to do.
					change.Old.ID = id
				}
				versions = append(versions, object.Change{Path: folder + "/" + change.Path, New: change.Old})
			}
		}
	}
	add("latest", replaced)
	for _, g := range groups {
		changes, err := g.changes(db)
		if err != nil {
			return "", err
		}
		add(fmt.Sprint("before-attempt-", g.id), changes)
	}
	if len(versions) == 0 {
		return "", nil
	}
	tree, err := db.Edit(db.EmptyTree(), versions)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("git --git-dir=%s archive --prefix=baton-%.8s/ %[2]s | tar -xvf -", shellword.Quote(f.store.Dir()), tree), nil
}

func offerCopy(command string) string {
	return "To copy the files' earlier versions into a new folder, whatever has changed since:\n  " + command
}

// withCopy adds to the refusal of an undo how to get at what the steps have overwritten.
func (f *reversedFiles) withCopy(refusal error, groups []*group) error {
	command, _ := f.copyCommand(groups, nil) // On a full disk, the refusal is still what has to be said.
	if command == "" {
		return refusal
	}
	return fmt.Errorf("%w\n%s", refusal, offerCopy(command))
}
