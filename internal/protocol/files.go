package protocol

// EnvSnapshots names the folder of a local run's snapshots.
const EnvSnapshots = "BATON_SNAPSHOTS"

// EnvPrivateCopy is set unless a local run works in place. The commits in its workspace are then its own.
const EnvPrivateCopy = "BATON_PRIVATE_COPY"

// EnvTempDir names the folder for an agent's temporary files, such as the copy of a Scratch step.
// Whoever sets it removes the folder once the agent has ended. Unset, it is the system's.
const EnvTempDir = "BATON_TEMP_DIR"

// EnvIdleCopies names a folder inside that one, in which the unchanged files of a step's copy wait for
// a later step. A Pod has none, since its temporary files are its own.
const EnvIdleCopies = "BATON_IDLE_COPIES"

// EnvStepPrefix starts the name of a variable that a prompt or a command gets in the place of the
// agent's own. So a PATH can lead into the workspace for them, and not for a push.
const EnvStepPrefix = "BATON_STEP_VARIABLE_"

// StoresDir holds the snapshots of runs on a volume that is no clone, each in a folder of its own.
const StoresDir = ".baton/snapshots"

// Files tells an agent what the run knows of its workspace.
type Files struct {
	// Store is the folder of the snapshots in a Pod, relative to the workspace. It is empty where
	// each Pod has a directory of its own.
	Store string `json:"store,omitempty"`
	// History names the snapshots that the run shares with its predecessors and successors.
	History string `json:"history,omitempty"`
	// Known is the latest change that the run has stored. It is empty before the first.
	Known Known `json:"known,omitzero"`
	// Current says that the latest snapshot was taken a moment ago, so the attempt need not begin with one.
	Current bool `json:"current,omitempty"`
	// Unreported are the leaf's earlier attempts that ended without saying what they had changed.
	Unreported []int32 `json:"unreported,omitempty"`
}

// Known is a Change without its files, and the attempt that reported it.
type Known struct {
	Attempt  int32  `json:"attempt,omitempty"`
	Seq      int64  `json:"seq,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	Group    int64  `json:"group,omitempty"`
}

// Change is how an attempt left the workspace. Attempts that overlap are one group, and their
// change is a joint one.
//
// It lists only the files that may differ from the known change. So the diff of a group or of the
// run is the latest entry for each file, going back through Previous.
type Change struct {
	// Seq is the snapshot's place in the workspace's history, and above that of the known change.
	Seq int64 `json:"seq,omitempty"`
	// Snapshot is the id of the git tree.
	Snapshot string `json:"snapshot,omitempty"`
	// Group is the same for all attempts of one group, and for no others.
	Group int64 `json:"group,omitempty"`
	// Changed says that the snapshot differs from the one with which the group began.
	Changed bool `json:"changed,omitempty"`
	// FromEmpty says that both the group and the run began on an empty workspace, so the group's
	// change includes all earlier ones.
	FromEmpty bool `json:"fromEmpty,omitempty"`
	// Incomplete says that the run's change lacks what was done before its snapshots were deleted.
	Incomplete bool `json:"incomplete,omitempty"`
	// Previous is the Attempt of the known change. It is zero if the history has begun anew.
	Previous int32        `json:"previous,omitempty"`
	Files    []FileChange `json:"files,omitempty"`
	// Unlisted counts the files that were left out of Files, past MaxChangedFiles.
	Unlisted int `json:"unlisted,omitempty"`

	// Missing says why there is no snapshot. All else is then empty.
	Missing string `json:"missing,omitempty"`
}

// SnapshotsDeleted is why a diff or a reversal is incomplete.
const SnapshotsDeleted = "the run's earlier snapshots, or the repository that they depend on, were deleted"

// Limits on a Change. A diff that does not fit is TooLarge.
const (
	MaxFileDiff     = 1 << 20
	MaxChangeDiffs  = 4 << 20
	MaxChangedFiles = 50_000
)

// FileChange is one file of a Change.
type FileChange struct {
	// Path is from the top of the repository, quoted as git does where it is not printable UTF-8.
	Path string `json:"path"`
	// Group is the file's change since the group began.
	Group Diff `json:"group,omitzero"`
	// Run is its change since the run began, and nil where that is the same.
	Run *Diff `json:"run,omitempty"`
}

// Diff is one file's part of a patch for "git apply". It is empty for a file that has not changed.
type Diff struct {
	// Text is only git's header and its line "Binary files … differ" if the diff is TooLarge.
	Text     string `json:"text,omitempty"`
	TooLarge bool   `json:"tooLarge,omitempty"`
}

// Restore takes out of the workspace what some attempts of the run's predecessors changed.
type Restore struct {
	Attempts []int32 `json:"attempts,omitempty"`
	// OwnClone says that the repository is Baton's own, so those attempts' commits are taken out too.
	OwnClone bool `json:"ownClone,omitempty"`
	// LastAttempt is the predecessor's, unless this is the restore with which the run begins. A later
	// resume of that run must know what was taken out.
	LastAttempt int32 `json:"lastAttempt,omitempty"`
}

// Review asks for what an approver is shown.
type Review struct {
	// Push is the push that follows, or nil. A text that cannot be rendered yet is its template's source.
	Push *Push `json:"push,omitempty"`
	// BranchIsTemplate says that this is so of the Branch.
	BranchIsTemplate bool `json:"branchIsTemplate,omitempty"`
}

// Reviewed is what an approver is shown. Its Files are those of the run's change or, before a
// push, all that the push would add to the branch that it starts from.
type Reviewed struct {
	Seq      int64          `json:"seq,omitempty"`
	Snapshot string         `json:"snapshot,omitempty"`
	Files    []ReviewedFile `json:"files,omitempty"`
	// Unlisted counts the files that were left out of Files, past MaxChangedFiles.
	Unlisted int          `json:"unlisted,omitempty"`
	Push     *PushPreview `json:"push,omitempty"`
	// Missing says why some or all of the change cannot be shown.
	Missing string `json:"missing,omitempty"`
}

// ReviewedFile is one file of a review, with its numbers of lines. The diffs have MaxOutput together.
type ReviewedFile struct {
	Path    string `json:"path"`
	Diff    Diff   `json:"diff"`
	Added   int    `json:"added,omitempty"`
	Deleted int    `json:"deleted,omitempty"`
}

// PushPreview is what a push would publish.
type PushPreview struct {
	// Remote is the address that is pushed to, without credentials.
	Remote string `json:"remote"`
	Branch string `json:"branch"`
	// BranchIsTemplate says that the Branch is not known yet, and is its template's source.
	BranchIsTemplate bool `json:"branchIsTemplate,omitempty"`
	// Head is the workspace's commit, and Tree the files of the commit that is pushed.
	Head string `json:"head,omitempty"`
	Tree string `json:"tree"`
	// Commits are those that the remote lacks, the oldest first. The last has no ID if the push makes it.
	Commits []Commit `json:"commits,omitempty"`
	// OnlyInCommits lists files whose contents some of those commits publish, and the diff does not show.
	OnlyInCommits []string `json:"onlyInCommits,omitempty"`
}

// Commit describes a commit in one line.
type Commit struct {
	ID      string `json:"id,omitempty"`
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject"`
}

// Approved is the part of a review that binds a push.
type Approved struct {
	Seq      int64  `json:"seq,omitempty"`
	Snapshot string `json:"snapshot"`
	Remote   string `json:"remote"`
	// Branch is empty if the approver was not shown its name.
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	Tree   string `json:"tree"`
	// Commits are the ids of those that were shown.
	Commits []string `json:"commits,omitempty"`
}

// Approved returns what binds a push once the review is approved. It is nil if none was shown.
func (r *Reviewed) Approved() *Approved {
	if r == nil || r.Push == nil {
		return nil
	}
	approved := &Approved{Seq: r.Seq, Snapshot: r.Snapshot, Remote: r.Push.Remote, Head: r.Push.Head, Tree: r.Push.Tree}
	if !r.Push.BranchIsTemplate {
		approved.Branch = r.Push.Branch
	}
	for _, commit := range r.Push.Commits {
		if commit.ID != "" {
			approved.Commits = append(approved.Commits, commit.ID)
		}
	}
	return approved
}
