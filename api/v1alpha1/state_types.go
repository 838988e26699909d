package v1alpha1

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StateVersion is the layout of the State of the runs that this build starts.
const StateVersion = 2

// ErrNewer is wrapped when a state, a program or a record has a later layout than this build reads.
var ErrNewer = errors.New("it was written by a newer version of Baton")

// State is the engine's part of a run's status: the tree of live work.
type State struct {
	// Version is the StateVersion of the build that started the run, and zero until then.
	Version int32 `json:"version,omitempty"`
	// Writer identifies the runner that wrote the status last. Each runner's first write replaces
	// it, which fences off the one before.
	Writer string `json:"writer,omitempty"`
	// Owner identifies the operator's process that drives the run. It is empty once that has handed it over.
	Owner string `json:"owner,omitempty"`
	// Revision counts the writes.
	Revision int64 `json:"revision,omitempty"`
	// Program names the record of the compiled workflow.
	Program Ref `json:"plan,omitempty"`
	// Attempts is the id of the latest attempt. Ids count from 1, and each gets a record.
	Attempts int32 `json:"attempts,omitempty"`
	// Inherited is how many of those attempts were made by the run that this one resumes, and
	// Reusable names the record that lists the ones whose results can be used again.
	Inherited int32 `json:"inherited,omitempty"`
	Reusable  Ref   `json:"reusable,omitempty"`
	// Excluded leads to the attempts that a resume must not use again: the failures that ended the
	// run, and results that came after their race was won.
	Excluded []Ref `json:"excluded,omitempty"`
	// Stops names the latest record of a leaf that was stopped between two attempts, from which the
	// earlier ones can be found.
	Stops Ref `json:"stops,omitempty"`
	// Answered names the latest answer to a question, from which the earlier ones can be found.
	Answered Ref `json:"answered,omitempty"`
	// SentBack names the run's latest rejection that made a jump, from which the earlier ones can be found.
	SentBack Ref `json:"sentBack,omitempty"`
	// Serial is the latest id given to a wait or a budget.
	Serial int32 `json:"serial,omitempty"`
	// Visits counts the steps entered and the leaves begun, so that a run which makes no attempts ends too.
	Visits int32 `json:"visits,omitempty"`
	// Hold keeps new attempts from starting.
	Hold *Cause `json:"hold,omitempty"`
	// LowWait is the open wait about a low budget, and LowUnit that of the limit which it is about.
	LowWait int32  `json:"lowWait,omitempty"`
	LowUnit string `json:"lowUnit,omitempty"`
	// LowAccepted is set once a person has said to go on with few dollars left. The other two are
	// the same for the other limits.
	LowAccepted           bool `json:"lowAccepted,omitempty"`
	LowTokensAccepted     bool `json:"lowTokensAccepted,omitempty"`
	LowCharactersAccepted bool `json:"lowCharactersAccepted,omitempty"`
	// Decision identifies the latest decision that took effect, in case it is delivered again.
	Decision string `json:"decision,omitempty"`
	// FanOutEnd is the latest one, from which the earlier ones can be found.
	FanOutEnd FanOutEnd `json:"fanOutEnd,omitzero"`
	// Abandoned lists the attempts that were live when a failure of its records ended the run.
	// They may have no record.
	Abandoned []AbandonedAttempt `json:"abandoned,omitempty"`
	// Files is what the run knows of its workspace.
	Files FilesState `json:"files,omitzero"`
	// Rejected has the paths, without their passes, at which a person's last word was no.
	Rejected []Path `json:"rejected,omitempty"`
	// Discarded is set on a stopped run that is to end without its finally steps.
	Discarded bool `json:"discarded,omitempty"`
	// Continued has the conversations of earlier runs with which the run's sessions began.
	Continued map[string]ContinuedSession `json:"continued,omitempty"`
	// Sessions are those of the Root's scope, once the run has ended.
	Sessions map[string]Ref `json:"sessions,omitempty"`
	// PackedSteps is set only in what WorkflowRunStatus.Packed returns.
	PackedSteps []byte `json:"packedSteps,omitempty"`
	// Root is the visit of the workflow itself, and nil once the run has ended.
	Root *Frame `json:"root,omitempty"`
}

// ContinuedSession is the conversation of an earlier run, and the later run's copy of it.
type ContinuedSession struct {
	Run    string `json:"run"`
	Record Ref    `json:"record"`
}

// FanOutEnd is the outcome of a parallel group or a forEach that is inside no other. All around such
// a step is sequential, so no attempt up to LastAttempt is still running.
type FanOutEnd struct {
	// LastAttempt is the id of the run's latest attempt at that time.
	LastAttempt int32 `json:"lastAttempt,omitempty"`
	Succeeded   bool  `json:"succeeded,omitempty"`
	// Earlier names the record of the FanOutEnd before this one.
	Earlier Ref `json:"earlier,omitempty"`
}

// FilesState is a run's knowledge of its workspace. A successor takes it over.
type FilesState struct {
	// History names the snapshots of the run's first predecessor. It is empty in a run that has none.
	History string `json:"history,omitempty"`
	// Latest is the attempt with the latest change. Seq, Snapshot and Group are those of that change.
	Latest   int32  `json:"latest,omitempty"`
	Seq      int64  `json:"seq,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	Group    int64  `json:"group,omitempty"`
	// TakenAt is when an attempt last ended with a snapshot, unless the run has paused since.
	TakenAt *metav1.MicroTime `json:"takenAt,omitempty"`
	// Changes counts the attempts that have changed files, or may have.
	Changes int32 `json:"changes,omitempty"`
	// Approved is the latest review that a person has approved.
	Approved Review `json:"approved,omitzero"`
	// Restore is set in a successor that begins by taking changes out of the workspace.
	Restore bool `json:"restore,omitempty"`
}

// Review is what an approver is shown.
type Review struct {
	Record Ref `json:"record,omitempty"`
	// Changes is the run's count of changes when the review began.
	Changes int32 `json:"changes,omitempty"`
}

// Cause says why something failed or waits.
type Cause struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message,omitempty"`
	// Fatal marks a failure that neither a retry nor continueOnError can get past.
	Fatal bool `json:"fatal,omitempty"`
	// Limit is the timeout that ran out, where that is what ended or stopped the work.
	Limit time.Duration `json:"limit,omitempty"`
}

// Frame is one piece of live work. Exactly one of Visit, Fan, Loop, List and Leaf is set.
type Frame struct {
	// Path is the instance of the step, such as a[3]/b#2 for pass 2 of b in copy 3 of a.
	Path Path `json:"path,omitempty"`
	// Index is the position among the copies or members of the parent fan.
	Index int32 `json:"index,omitempty"`
	// Item is set on a forEach copy. It is the copy's element, as a short line.
	Item string `json:"item,omitempty"`
	// Scope is set on the root and on each child of a fan, which siblings cannot see into.
	Scope *Scope `json:"scope,omitempty"`
	// Account is set where the step or its role has a budget.
	Account *Account `json:"account,omitempty"`
	// Wait is the id of the frame's open question.
	Wait int32 `json:"wait,omitempty"`
	// Placed is set on a child of a fan that counts toward its minSuccess before it has ended.
	Placed bool `json:"placed,omitempty"`
	// Stop is set on a frame that starts nothing more, and ends when its attempts have.
	Stop *Cause `json:"stop,omitempty"`
	// Failures leads to the failed attempts inside that nothing has tolerated so far.
	Failures []Ref `json:"failures,omitempty"`

	Visit *VisitFrame `json:"visit,omitempty"`
	Fan   *FanFrame   `json:"fan,omitempty"`
	Loop  *LoopFrame  `json:"loop,omitempty"`
	List  *ListFrame  `json:"list,omitempty"`
	Leaf  *LeafFrame  `json:"leaf,omitempty"`

	Children []*Frame `json:"children,omitempty"`
}

// VisitFrame is one entry into a step, from its when to its finally.
type VisitFrame struct {
	// Since is when the work began, which is after any approval.
	Since *metav1.MicroTime `json:"since,omitempty"`
	// Deadline is when the timeout ends the visit, while its clock runs.
	Deadline *metav1.MicroTime `json:"deadline,omitempty"`
	// Left is what remains of the timeout, while its clock is paused.
	Left *metav1.Duration `json:"left,omitempty"`
	// Review belongs to the step's approval.
	Review Review `json:"review,omitzero"`
	// Decision names what a person has said to the approval, while changes are taken out before it takes effect.
	Decision Ref `json:"decision,omitempty"`
	// Given names the record of a used workflow's inputs.
	Given Ref `json:"given,omitempty"`
	// Tally sums up the attempts inside.
	Tally Tally `json:"tally,omitzero"`
	// Finally is set once the work has ended, in a group that has finally steps.
	Finally *FinallyFrame `json:"finally,omitempty"`
	// FinallyAnew says that the finally steps cannot use a predecessor's results, since there is new work to follow.
	FinallyAnew bool `json:"finallyAnew,omitempty"`
}

// FinallyFrame runs a group's finally steps, and holds how the group is going to end.
type FinallyFrame struct {
	// At is the position of the present step.
	At     int32 `json:"at,omitempty"`
	Phase  Phase `json:"phase"`
	Cause  Cause `json:"cause,omitzero"`
	Latest `json:",inline"`
	// Copies is set for a forEach.
	Copies *FanOut `json:"copies,omitempty"`
	// Prev is what the work left, and the step after the group sees.
	Prev Ref `json:"prev,omitempty"`
}

// FanFrame runs forEach copies or parallel members. Next of them have started: in written order,
// unless there is a Graph. Those that are not among the frame's children have ended.
type FanFrame struct {
	// Items names the record of a forEach's list. It is empty in a parallel group.
	Items     Ref   `json:"items,omitempty"`
	Total     int32 `json:"total,omitempty"`
	Next      int32 `json:"next,omitempty"`
	Succeeded int32 `json:"succeeded,omitempty"`
	Failed    int32 `json:"failed,omitempty"`
	// FailedItems has the Item of the first few copies that have failed.
	FailedItems []string `json:"failedItems,omitempty"`
	// Failure is the first failure that was not tolerated, or the first fatal one.
	Failure *Cause `json:"failure,omitempty"`
	// Parts are the latest outputs. Earlier ones are in the chain of records named by Earlier.
	Parts   []Part `json:"parts,omitempty"`
	Earlier Ref    `json:"earlier,omitempty"`
	// After sums up the After of each branch that has succeeded.
	After int64 `json:"after,omitempty"`
	// Learned is what ended members bound. Until the group ends, only those that need them see it.
	Learned *Scope `json:"learned,omitempty"`
	// Results are kept only where the workflow reads them.
	Results Results `json:"results,omitzero"`
	// Graph is set in a parallel group whose members have needs.
	Graph *GraphFrame `json:"graph,omitempty"`
}

// GraphFrame is how far the members of a group with needs have got.
type GraphFrame struct {
	// Members has one letter for the state of each, in written order.
	Members string `json:"members"`
	// Needed are the ended members that one which has not started needs.
	Needed []NeededMember `json:"needed,omitempty"`
}

// NeededMember has the Prev and the After with which a member's scope ended.
type NeededMember struct {
	Index int32 `json:"i"`
	Prev  Ref   `json:"p,omitempty"`
	After int64 `json:"a,omitempty"`
}

// Results says how the copies or members of a fan have ended.
type Results struct {
	// Latest are in the order in which they ended. The others are in the chain of records named by Earlier.
	Latest  []Result `json:"latest,omitempty"`
	Earlier Ref      `json:"earlier,omitempty"`
}

// Result is how one copy or member has ended.
type Result struct {
	Part      `json:",inline"`
	Succeeded bool `json:"ok,omitempty"`
	// Message names the text that says why it has not succeeded.
	Message Ref `json:"m,omitempty"`
}

// Part is the output of one copy or member.
type Part struct {
	Index  int32 `json:"i"`
	Output Ref   `json:"o,omitempty"`
}

// LoopFrame repeats a step.
type LoopFrame struct {
	// Pass counts from 1.
	Pass   int32 `json:"pass,omitempty"`
	Latest `json:",inline"`
}

// Latest is the output of whatever ran last in a loop or a list.
type Latest struct {
	Ran    bool `json:"ran,omitempty"`
	Output Ref  `json:"output,omitempty"`
}

// ListFrame runs the members of a group one after another.
type ListFrame struct {
	// At is the position of the present member.
	At          int32 `json:"at,omitempty"`
	Transitions int32 `json:"transitions,omitempty"`
	// Failure is the first one that keepGoing has gone past.
	Failure *Cause `json:"failure,omitempty"`
	Latest  `json:",inline"`
}

// LeafFrame is a leaf's work, over all the attempts that it takes.
type LeafFrame struct {
	// Nth is 1 for the step's first leaf frame in the run, and 0 until the budget lets it begin.
	Nth        int32 `json:"nth,omitempty"`
	Downgraded bool  `json:"downgraded,omitempty"`
	// Choice is the position of the leaf's model, where its step has several.
	Choice int32 `json:"choice,omitempty"`
	// Ended counts the attempts that have ended, and Retries those of them that used up a retry.
	Ended        int32 `json:"ended,omitempty"`
	Retries      int32 `json:"retries,omitempty"`
	Interrupted  int32 `json:"interrupted,omitempty"`
	RetriedEmpty bool  `json:"retriedEmpty,omitempty"`
	// Merging is set once the present attempt has been allowed to apply its patch.
	Merging bool `json:"merging,omitempty"`
	// Unapproved is set on a push that no approval binds.
	Unapproved bool `json:"unapproved,omitempty"`
	// Count is the latest that a provider gave in any of the attempts. It outlasts a runner.
	Count *InputCount `json:"count,omitempty"`
	// NotBefore is the end of a back-off.
	NotBefore *metav1.MicroTime `json:"notBefore,omitempty"`
	// Earlier is an ended attempt: the one that asked a question, or the one to continue from.
	Earlier Ref `json:"earlier,omitempty"`
	// GoesOnFrom names a stopped attempt, of this run or its predecessor, whose Checkpoint the next one takes over.
	GoesOnFrom Ref        `json:"goesOnFrom,omitempty"`
	Checkpoint Checkpoint `json:"checkpoint,omitzero"`
	// Blocked says why no worker has come for the next attempt, or why the live one is out of reach.
	Blocked string   `json:"blocked,omitempty"`
	Attempt *Attempt `json:"attempt,omitempty"`
}

// Checkpoint names the file in which a leaf's agents keep their finished turns, and a result that
// they could not post.
type Checkpoint struct {
	// Key is that of the attempt which began the file. No step knows it, so it also seals the file.
	Key string `json:"key,omitempty"`
	// Round counts how often the work has reached its maxTurns, and been given as many again.
	Round int32 `json:"round,omitempty"`
	// ToolCalls is how many of the work's tool calls the run has counted. A lost attempt reports none.
	ToolCalls int64 `json:"toolCalls,omitempty"`
	// OnlyResult is set for a command that may have run. It is not run again if the file has no result.
	OnlyResult bool `json:"onlyResult,omitempty"`
}

// Attempt is work that has been given to one worker.
type Attempt struct {
	ID int32 `json:"id"`
	// Worker is the UID of the Pod, or the name of the local process.
	Worker string `json:"worker"`
	// Key is the fingerprint of the secret with which that worker's agent asked for work.
	Key   string           `json:"key"`
	Since metav1.MicroTime `json:"since"`
	// Fingerprint is a hash of the work, its input and all that came before it.
	Fingerprint string `json:"fp,omitempty"`
	// Stopped is set if the run's own user has cut the attempt short, which is no outcome of its step.
	Stopped bool `json:"stopped,omitempty"`
	// Usage is the part of the attempt's spend that the status already counts.
	Usage Usage `json:"usage,omitzero"`
}

// InputCount is what a provider counted for a request. It bounds a later one that starts in the same way.
type InputCount struct {
	// Setup is a digest of the tools and the system prompt.
	Setup string `json:"setup"`
	// Conversation is a digest of the messages, and Messages is their number.
	Conversation string `json:"conversation"`
	Messages     int    `json:"messages"`
	Tokens       int64  `json:"tokens"`
}

// AbandonedAttempt is what is known of an attempt without its record.
type AbandonedAttempt struct {
	Attempt `json:",inline"`
	Step    string `json:"step"`
	Path    Path   `json:"path"`
}

// Account tracks the budget of one frame.
type Account struct {
	ID    int32  `json:"id"`
	Spent Amount `json:"spent,omitzero"`
}

// Scope holds what expressions can see. A name that it lacks is looked up in the scopes around it.
type Scope struct {
	Prev  Ref                `json:"prev,omitempty"`
	Steps map[string]Outcome `json:"steps,omitempty"`
	// After is a hash of the attempts that have led here.
	After int64 `json:"after,omitempty"`
	// Sessions name the latest record of each conversation.
	Sessions map[string]Ref `json:"sessions,omitempty"`
}

// Outcome is how a step ended last.
type Outcome struct {
	Phase  Phase `json:"phase,omitempty"`
	Output Ref   `json:"output,omitempty"`
	Visits int32 `json:"visits,omitempty"`
	// Results names the record of the step's latest copies or members.
	Results Ref `json:"results,omitempty"`
	// Decision names the record of what a person said to the step's latest approval.
	Decision Ref `json:"decision,omitempty"`
	// FollowUp is set once the step has succeeded in its session.
	FollowUp bool `json:"followUp,omitempty"`
	// Tally is kept only where the workflow reads the journal.
	Tally Tally `json:"tally,omitzero"`
}

// Tally is what the journal says of a step. In an Outcome, Attempts and Cost cover all its visits.
type Tally struct {
	Attempts int32  `json:"attempts,omitempty"`
	Cost     Amount `json:"cost,omitzero"`
	// Patch is what became of the changes to Files files.
	Patch string `json:"patch,omitempty"`
	Files int32  `json:"files,omitempty"`
	Note  string `json:"note,omitempty"`
}
