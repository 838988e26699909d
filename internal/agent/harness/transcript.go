package harness

import (
	"strings"

	"github.com/tidwall/gjson"

	"baton.dev/baton/internal/agent/conversation"
)

func (h *Harness) recordReply(text string) {
	h.Model.Log.Transcript.Add(conversation.Message{Model: h.Model.Current().Model.String(), Text: text}.Said())
}

// textOf reads a tool's result, which is a string or a list of blocks. A block that is no text is only named.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var lines []string
	for _, block := range content.Array() {
		if text := block.Get("text"); text.Exists() {
			lines = append(lines, text.Str)
		} else {
			lines = append(lines, "["+block.Get("type").Str+"]")
		}
	}
	return strings.Join(lines, "\n")
}
