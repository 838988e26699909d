package activity

import (
	"slices"

	"baton.dev/baton/internal/protocol"
)

// noteUse times the call that a line is about. It is called with mu held.
func (l *Log) noteUse(line protocol.Activity) {
	switch {
	case !l.Timed || line.Tool == "":
	case line.Error != "":
		if use := l.openUse(line.Tool, line.Detail); use != nil {
			use.Error = line.Error
		}
	case len(l.uses) < protocol.MaxToolUses:
		l.uses = append(l.uses, protocol.ToolUse{Tool: line.Tool, Detail: line.Detail, Started: line.At})
	}
}

// ToolEnded records the end of a call that Tool has recorded. It follows any ToolFailed.
func (l *Log) ToolEnded(name, detail string) {
	if !l.Timed {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if use := l.openUse(l.line(name), l.line(detail)); use != nil {
		use.Finished = l.now()
	}
}

func (l *Log) openUse(tool, detail string) *protocol.ToolUse {
	for i := range l.uses {
		if use := &l.uses[i]; use.Finished.IsZero() && use.Tool == tool && use.Detail == detail {
			return use
		}
	}
	return nil
}

// ToolUses are the calls of a Timed log.
func (l *Log) ToolUses() []protocol.ToolUse {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.uses)
}
