package protocol

import (
	"encoding/json"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Assignment is one attempt. Exactly one of the fields from Prompt on is set.
type Assignment struct {
	Attempt int32   `json:"attempt"`
	Path    v1.Path `json:"path"`
	// Timeout is enforced by the agent, so that what was printed until then is kept. Zero is none.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Elapsed is the part of Timeout that was over before the attempt began.
	Elapsed time.Duration `json:"elapsed,omitempty"`

	Isolation v1.Isolation    `json:"isolation,omitempty"`
	Workdir   string          `json:"workdir,omitempty"`
	Env       map[string]Text `json:"env,omitempty"`
	// Secrets names the variables that the step and its role declare as secret.
	Secrets []string `json:"secrets,omitempty"`
	// Artifacts are patterns of the files to keep.
	Artifacts []string `json:"artifacts,omitempty"`
	// Caches are those that last across runs.
	Caches []Cache `json:"caches,omitempty"`
	// AskToMerge says that the attempt needs permission to apply its patch, since a sibling's end may stop
	// it, or its result may fail the step.
	AskToMerge bool `json:"askToMerge,omitempty"`
	// CABundle holds PEM certificates that git, tools and the agent trust beside the image's own.
	CABundle string `json:"caBundle,omitempty"`
	// Repository is set if the workspace's is reached through the broker.
	Repository *Repository `json:"repository,omitempty"`
	// Fork says that the run is for a pull request from a fork, and LeftOut names what the attempt lacks for that.
	Fork    bool     `json:"fork,omitempty"`
	LeftOut []string `json:"leftOut,omitempty"`
	// Traced asks for Result.ToolUses.
	Traced bool `json:"traced,omitempty"`
	// Files is nil if no snapshots are to be taken.
	Files      *Files     `json:"files,omitempty"`
	Checkpoint Checkpoint `json:"checkpoint,omitzero"`

	Prompt  *Prompt  `json:"prompt,omitempty"`
	Command *Command `json:"command,omitempty"`
	Clone   *Clone   `json:"clone,omitempty"`
	Push    *Push    `json:"push,omitempty"`
	Comment *Comment `json:"comment,omitempty"`
	Review  *Review  `json:"review,omitempty"`
	Restore *Restore `json:"restore,omitempty"`

	SaveCaches *SaveCaches `json:"saveCaches,omitempty"`
}

// PushBranch is the branch of a push, or of the push that a review shows. It is empty if there is none yet.
func (a *Assignment) PushBranch() string {
	push := a.Push
	if a.Review != nil && !a.Review.BranchIsTemplate {
		push = a.Review.Push
	}
	if push == nil {
		return ""
	}
	return strings.TrimSpace(push.Branch.String())
}

// Prompt is a turn of a conversation with a model.
type Prompt struct {
	Role   string `json:"role,omitempty"`
	System Text   `json:"system,omitempty"`
	Text   Text   `json:"text,omitempty"`
	// Shared ends the start of Text that other copies or passes of the step have too.
	Shared Position `json:"shared,omitzero"`
	// History is the conversation so far, oldest first.
	History []Delta `json:"history,omitempty"`
	// Continue says that History already holds this prompt and the work on it until a quota ran
	// out. The agent goes on from there, and Text is not sent again.
	Continue bool `json:"continue,omitempty"`
	// KeepConversation asks for Result.Conversation. After a refusal for lack of money it is
	// returned in any case.
	KeepConversation bool `json:"keepConversation,omitempty"`

	Model Model `json:"model"`
	// Fallback, if it is set, takes over when Model stays unavailable.
	Fallback Model `json:"fallback,omitzero"`

	Settings   v1.ModelSettings        `json:"settings,omitzero"`
	Tools      []v1.Tool               `json:"tools,omitempty"`
	MCPServers map[string]v1.MCPServer `json:"mcpServers,omitempty"`
	Skills     map[string]v1.Skill     `json:"skills,omitempty"`
	MaxTurns   int32                   `json:"maxTurns"`
	Harness    v1.Harness              `json:"harness,omitempty"`
	// ProjectInstructions has the agent add the workspace's AGENTS.md or CLAUDE.md to System.
	ProjectInstructions bool `json:"projectInstructions,omitempty"`
	// MaxIdleTurns is the turn by which the step's copy must have changed. Zero is none.
	MaxIdleTurns int32 `json:"maxIdleTurns,omitempty"`

	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	// Signals that ask or halt exempt an answer from the schema, and the patch signal has the patch kept
	// in a file. The engine acts on them.
	Signals v1.Signals `json:"signals,omitzero"`
}

// Command is a shell script.
type Command struct {
	Script string `json:"script"`
	// Values are shell variables that the script expands. They are set but not exported, since
	// they may be larger than an environment allows.
	Values map[string]Text `json:"values,omitempty"`
	// KeepConversation asks for the script and what it printed as Result.Conversation.
	KeepConversation bool `json:"keepConversation,omitempty"`
}

// Clone fills the workspace from a repository.
type Clone struct {
	URL string `json:"url"`
	Ref string `json:"ref,omitempty"`
	// ForPush says that the run has a push step.
	ForPush  bool     `json:"forPush,omitempty"`
	Checkout Checkout `json:"checkout,omitzero"`
}

// Checkout is the commit of an event. A Clone with one has it on the branch Ref, or on none.
type Checkout struct {
	Commit string `json:"commit"`
	// From is a ref that may lead to it where no branch does.
	From string `json:"from,omitempty"`
	// Latest takes the branch's latest commit instead, if the branch exists.
	Latest bool `json:"latest,omitempty"`
	// Base is set for a fork's commit. It is the branch whose instructions count.
	Base string `json:"base,omitempty"`
}

// Push publishes the workspace's changes.
type Push struct {
	// URL and Base are those of the workflow's git source. In a local run without one, they are empty.
	URL         string       `json:"url,omitempty"`
	Base        string       `json:"base,omitempty"`
	Branch      Text         `json:"branch"`
	Message     Text         `json:"message"`
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
	// Open is the pull request of the run's event, unless that is a fork's.
	Open *OpenPullRequest `json:"open,omitempty"`
	// Site is the forge of a local run's event.
	Site ForgeSite `json:"site,omitzero"`
	// Job is the same for runs that may replace each other's work on a branch. It is empty unless the run is on an issue or a pull request.
	Job string `json:"job,omitempty"`
	// Approved is nil unless an approval binds the push.
	Approved *Approved `json:"approved,omitempty"`
}

// PullRequest describes the pull request of a Push.
type PullRequest struct {
	Title Text   `json:"title"`
	Body  Text   `json:"body,omitempty"`
	Forge string `json:"forge,omitempty"`
}

// OpenPullRequest is one that exists already, so that a push to its Branch opens no other.
type OpenPullRequest struct {
	Repository string `json:"repository"`
	Number     int64  `json:"number"`
	Branch     string `json:"branch"`
}

// HasBranch is false of no pull request.
func (p *OpenPullRequest) HasBranch(branch string) bool { return p != nil && p.Branch == branch }
