package conversation

import (
	"fmt"

	"baton.dev/baton/internal/protocol"
)

// Said is the message as a transcript has it, without its calls.
func (m Message) Said() protocol.Entry {
	if m.Model == "" {
		return protocol.Entry{Type: protocol.EntryUser, Text: m.Text}
	}
	return protocol.Entry{Type: protocol.EntryAssistant, Model: m.Model, Text: m.Text}
}

// Made is the call as a transcript has it.
func (c Call) Made() protocol.Entry {
	return protocol.Entry{Type: protocol.EntryCall, Tool: c.Tool, Call: c.ID, Text: c.Input}
}

// Answered is the call's result as a transcript has it. Images are only named.
func (c Call) Answered() protocol.Entry {
	entry := protocol.Entry{Type: protocol.EntryResult, Tool: c.Tool, Call: c.ID, Text: c.Result, Failed: c.Failed}
	for _, image := range c.Images {
		entry.Text += fmt.Sprintf("\n[%s, %d bytes]", image.MediaType, len(image.Data))
	}
	return entry
}
