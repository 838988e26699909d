package history

import (
	"fmt"
	"strings"

	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/shellword"
	"baton.dev/baton/internal/snapshot/object"
)

// Outcome is what TakeOut or Undo has done.
type Outcome struct {
	// Attempts are those whose changes were taken out, and Files the files that this changed.
	Attempts []int32
	Files    []string
	// Joint are attempts whose changes stay, because they overlapped others that are kept.
	Joint []int32
	// Left are files that stay as they are, because no snapshot has their earlier or present contents.
	Left []string
	// Commit is where HEAD was, if it was moved back.
	Commit object.ID
	// Branches names the other branches that were moved back or deleted, each with the commit that it was at.
	Branches []string
	// Incomplete says that earlier snapshots are gone, so the changes that they held stay.
	Incomplete bool
	// CommitsStay says that some of the attempts' commits lie below a commit that is kept.
	CommitsStay bool

	// Before is the tree of the files as they were, in the git repository Store.
	Before object.ID
	Store  string
	// Command puts the files back as they were, from any directory. It is empty if none has changed.
	Command string
	// CopyCommand copies the versions that were replaced into a new folder. It is empty if there are none.
	CopyCommand string
}

// String says it in whole lines, with the command on its own. It is empty if there is nothing to say.
func (o *Outcome) String() string {
	var out strings.Builder
	if len(o.Files) > 0 {
		fmt.Fprintf(&out, "Took out the changes to %s.\n", clip.List(o.Files))
	}
	if o.Commit != "" {
		fmt.Fprintf(&out, "Moved HEAD back from %.12s.\n", o.Commit)
	}
	if len(o.Branches) > 0 {
		fmt.Fprintf(&out, "Took back what the steps did to the branches %s.\n", clip.List(o.Branches))
	}
	if o.Incomplete {
		fmt.Fprintf(&out, "Some changes may stay, because %s.\n", protocol.SnapshotsDeleted)
	}
	if o.CommitsStay {
		out.WriteString("Some commits stay, because others were made on top of them.\n")
	}
	if len(o.Joint) > 0 {
		out.WriteString("Some changes stay, because their steps ran at the same time as steps that are kept.\n")
	}
	if len(o.Left) > 0 {
		fmt.Fprintf(&out, "These files were ignored or are too large for a snapshot, and stay as they are: %s.\n", clip.List(o.Left))
	}
	if o.Command != "" {
		fmt.Fprintf(&out, "To get the files back as they were:\n  %s\n", o.Command)
	}
	if o.CopyCommand != "" {
		fmt.Fprintln(&out, offerCopy(o.CopyCommand))
	}
	return out.String()
}

// restoreCommand applies a patch, so that it fails rather than overwrite later work. It reads the
// store's settings and not the repository's, and so converts nothing.
func restoreCommand(store, root string, from, to object.ID) string {
	git := "git --git-dir=" + shellword.Quote(store)
	return fmt.Sprintf("%s diff-tree -p --binary %s %s | %[1]s -C %[4]s --work-tree=. apply --whitespace=nowarn", git, from, to, shellword.Quote(root))
}

// RefusedError is why TakeOut or Undo has changed nothing.
type RefusedError struct {
	// Conflicts are files in which later changes overlap those that are to be taken out.
	Conflicts []string
	// Lost are files from which an outside edit has taken a change that is to be kept.
	Lost []string
}

func (e *RefusedError) Error() string {
	var causes []string
	if len(e.Conflicts) > 0 {
		causes = append(causes, "later edits conflict with the changes to take out, in "+clip.List(e.Conflicts))
	}
	if len(e.Lost) > 0 {
		causes = append(causes, "the changes of steps that would not run again are no longer in "+clip.List(e.Lost)+": put them back, or start a new run")
	}
	return strings.Join(causes, "; ")
}
