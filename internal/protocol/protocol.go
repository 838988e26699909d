// Package protocol is what an agent and the broker say to each other.
//
// An agent generates a Secret, requests work with it, and is given one Assignment. It calls models
// through the gateway, prints each Activity on its standard output, and posts a Result until
// that is acknowledged. On every path, 410 Gone means "exit, there is nothing for you", a 5xx or
// a broken connection means "try again", and any other 4xx is final.
package protocol

// Version is the version of this protocol. The broker refuses agents that are newer than itself.
const Version = 1

// Paths below the broker's URL.
const (
	// WorkPath takes a WorkRequest, with the worker's identity as bearer token. It answers with an
	// Assignment, or after a while with 204 No Content, which means "ask again".
	WorkPath = "/claim"
	// ResultPath takes a Result, with the Secret as bearer token, and answers 204 once it is stored.
	// It answers 410 if the attempt has been recorded with another end.
	ResultPath = "/result"
	// MergePath asks, with the Secret as bearer token, whether the attempt may apply its patch. The body is
	// the Result so far. It answers 204 once the permission is stored, 409 if that result is going to
	// fail the step, and 410 to an attempt that has been stopped.
	MergePath = "/merge"
	// PartPath takes a part of a blob, with the Secret as bearer token, and answers 204 once it is stored.
	// An empty body only says that more may follow.
	PartPath = "/part"
	// TranscriptPath is followed by the number of a part of the transcript, and takes that like PartPath.
	TranscriptPath = "/transcript/"
	// DraftPath is followed by the number of stored parts, and takes the entries that follow them.
	DraftPath = TranscriptPath + "after/"
	// GatewayPath is followed by a provider's own path, such as /v1/messages. Its key is the
	// ModelToken. A refusal for lack of money is 402, and is never worth repeating.
	GatewayPath = "/gateway"
)

// GatewayHeader marks a refusal as the gateway's own, and not a provider's.
const GatewayHeader = "Baton-Gateway"

// FallbackHeader sends a model call to the attempt's fallback model, whatever its value.
const FallbackHeader = "Baton-Fallback"

// CapLoweredHeader marks a reply whose output cap the gateway lowered to what a budget could pay for.
const CapLoweredHeader = "Baton-Cap-Lowered"

// Variables from which an agent takes its settings. It works in its current directory.
const (
	// EnvPrefix starts the name of each. A step's programs get none of them.
	EnvPrefix = "BATON_"
	// EnvBroker holds the broker's URL.
	EnvBroker = "BATON_BROKER"
	// EnvCA holds the broker's CA certificate as PEM. It is unset on loopback.
	EnvCA = "BATON_BROKER_CA"
	// EnvRun holds the id of the run.
	EnvRun = "BATON_RUN"
	// EnvIdentityFile names the file with the token that proves which worker this is.
	EnvIdentityFile = "BATON_IDENTITY_FILE"
	// EnvProtocols lists, with commas, the protocols in which the run may call models.
	EnvProtocols = "BATON_PROTOCOLS"
	// EnvGitCredentials names a directory with the entries of the workspace's git Secret.
	EnvGitCredentials = "BATON_GIT_CREDENTIALS" //nolint:gosec // A variable's name.
	// EnvGitSettings names the folder in which git.RecordSettings has stored a local run's settings.
	// Where there is none, the agent reads the repository's as they are.
	EnvGitSettings = "BATON_GIT_SETTINGS"
	// EnvIgnoredFile lists what the repository ignored when a local run without snapshots began.
	EnvIgnoredFile = "BATON_IGNORED_FILE"
)

// Limits on what travels.
const (
	// MaxOutput is the size of the largest output or patch, in bytes.
	MaxOutput = 8 << 20
	// MaxResult is the size of the largest encoded Result.
	MaxResult = 96 << 20
	// MaxUpload is the size of all the parts that one attempt may store.
	MaxUpload = 10 << 30
	// MaxPartsInRecords is how much of that may go into a cluster's records, for want of a bucket.
	MaxPartsInRecords = 8 << 20
)

// RefusedError says why the broker does not store a part, or allow a merge. It travels as the body of a 409 Conflict.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

// WorkRequest asks for an assignment.
type WorkRequest struct {
	Version int    `json:"version"`
	Secret  Secret `json:"secret"`
}
