package protocol

import (
	"encoding/json"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol/blobs"
)

// Result is how an attempt ended. Whether an empty answer is a failure is for the engine to say.
type Result struct {
	// Failure is nil on success.
	Failure *v1.Cause `json:"failure,omitempty"`
	Output  string    `json:"output,omitempty"`
	// JSON is the value that fitted the output schema.
	JSON json.RawMessage `json:"json,omitempty"`
	// Patch is what a Scratch or Merge step changed in its copy, and PatchFiles in how many files.
	Patch      string `json:"patch,omitempty"`
	PatchFiles int32  `json:"patchFiles,omitempty"`
	// PatchKept says that the workspace has the patch as a file, at its PatchPath.
	PatchKept bool `json:"patchKept,omitempty"`
	// Withheld says that the work succeeded, but the broker did not allow its patch to be applied.
	Withheld bool `json:"withheld,omitempty"`
	// Change is set by an attempt that could write to the workspace.
	Change *Change `json:"change,omitempty"`
	// EarlierChanges are those of the attempts that the assignment named as unreported.
	EarlierChanges []*Change `json:"earlierChanges,omitempty"`
	// AfterTurn is the last turn that earlier attempts had finished, if this one went on from there.
	AfterTurn int32 `json:"afterTurn,omitempty"`
	// Review answers the assignment's.
	Review *Reviewed `json:"review,omitempty"`
	// Pushed is the snapshot of a push. If that has succeeded, the remote has its files.
	Pushed string `json:"pushed,omitempty"`
	// ToolUses are kept only for a trace.
	ToolUses ToolUses `json:"toolUses,omitempty"`
	// Prompt is the text as it was sent, with facts and files filled in.
	Prompt       string `json:"prompt,omitempty"`
	Conversation *Delta `json:"conversation,omitempty"`
	Activity     Log    `json:"activity,omitempty"`
	ToolCalls    int64  `json:"toolCalls,omitempty"`

	Transcript *Transcript `json:"transcript,omitempty"`
	Artifacts  Artifacts   `json:"artifacts,omitzero"`
}

// Blobs lists those that the result names, which a successor inherits with it.
func (r *Result) Blobs() []blobs.Blob { return []blobs.Blob{r.Artifacts.Blob} }

// Reasons are the failures that an agent may report. The others are for the engine and the ledger
// to declare, and so is a fatal one.
var Reasons = []v1.Reason{
	v1.ReasonCommandFailed, v1.ReasonCutOff, v1.ReasonSchemaMismatch, v1.ReasonTurnLimit, v1.ReasonModelError,
	v1.ReasonModelUnavailable, v1.ReasonWorkspaceError, v1.ReasonMergeConflict, v1.ReasonSetupFailed, v1.ReasonTimeout,
	v1.ReasonInterrupted, v1.ReasonOOMKilled, v1.ReasonAgentFailed, v1.ReasonBudgetExceeded, v1.ReasonLimitExceeded,
	v1.ReasonNoProgress, v1.ReasonMaskWritten,
}

// Delta is what one attempt added to a conversation. Only the agent reads its contents.
type Delta struct {
	// Complete is set when the delta replaces the whole conversation, as after a compaction.
	Complete bool            `json:"complete,omitempty"`
	Data     json.RawMessage `json:"data"`
}

// Log is the end of an attempt's activity.
type Log []Activity

// maxLog is far above what an agent sends. Decoded, a longer one could take many times its size.
const maxLog = 1 << 20

// UnmarshalJSON leaves out a log that is too long, since the result matters more.
func (l *Log) UnmarshalJSON(data []byte) error {
	if len(data) > maxLog {
		return nil
	}
	return json.Unmarshal(data, (*[]Activity)(l))
}

// Activity is one short line of what an agent is doing. The agent prints each as a line of JSON
// when it happens, and the Result repeats the latest ones and the failed calls.
type Activity struct {
	// N counts from 1 in each attempt.
	N       int       `json:"n"`
	Attempt int32     `json:"attempt"`
	At      time.Time `json:"at"`
	// Tool is the tool that was called. Without one, the line is a remark, such as on a retry.
	Tool   string `json:"tool,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Error makes the line the failure of a call, which has an earlier line with the same Tool and Detail.
	Error string `json:"error,omitempty"`
	// Stream makes Detail a line that a command printed. Skipped counts the lines before it that were not printed.
	Stream  EntryType `json:"stream,omitempty"`
	Skipped int       `json:"skipped,omitempty"`
}

// TimedOut is the failure of an attempt that ran into a limit on its time.
func TimedOut(limit time.Duration) v1.Cause {
	return v1.Cause{Reason: v1.ReasonTimeout, Message: "timed out after " + limit.String(), Limit: limit}
}
