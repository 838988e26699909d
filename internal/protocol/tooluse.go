package protocol

import (
	"encoding/json"
	"time"
)

// ToolUse is the time that one call of a tool took, for a trace. Its texts are those of its Activity.
type ToolUse struct {
	Tool    string    `json:"tool"`
	Detail  string    `json:"detail,omitempty"`
	Error   string    `json:"error,omitempty"`
	Started time.Time `json:"started"`
	// Finished is zero for a call that lasted until its attempt ended.
	Finished time.Time `json:"finished,omitzero"`
}

// MaxToolUses is how many of an attempt's calls are timed.
const MaxToolUses = 1000

// ToolUses are in the order in which they began.
type ToolUses []ToolUse

// UnmarshalJSON leaves out more than an agent sends, since the result matters more.
func (u *ToolUses) UnmarshalJSON(data []byte) error {
	if len(data) > maxLog {
		return nil
	}
	err := json.Unmarshal(data, (*[]ToolUse)(u))
	if len(*u) > MaxToolUses {
		*u = nil
	}
	return err
}
