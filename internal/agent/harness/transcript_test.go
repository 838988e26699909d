package harness_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/transcript"
	"baton.dev/baton/internal/protocol"
)

type quietBroker struct{}

func (quietBroker) StoreTranscript(context.Context, int32, []byte) error { return nil }
func (quietBroker) DraftTranscript(context.Context, int32, []byte) error { return nil }

func TestTheTranscriptHasWhatTheCLIPrints(t *testing.T) {
	want := map[string][]string{
		"claude": {
			"assistant  false Looking.", `tool_call bash false {"command":"go test"}`, "tool_result bash true exit status 1",
			`tool_call edit false {"file_path":"main.go"}`, "stderr  false a warning",
		},
		"codex": {
			"assistant  false Looking.", `tool_call bash false {"command":"go test"}`, "tool_result bash true FAIL\n\nError: exit status 1",
			`tool_call edit false {"changes":[{"path":"main.go","kind":"update"}]}`, "tool_result edit false ", "assistant  false Fixed.", "stderr  false a warning",
		},
	}
	onEachVendor(t, func(f *fixture, v vendor) {
		f.Model.Log.Transcript = transcript.NewRecorder(1, nil, time.Now)
		sender := f.Model.Log.Transcript.Send(t.Context(), quietBroker{})
		f.Expect(f.ask("Fix it.", behaviour{Stdout: v.success, Stderr: "a warning"})).To(Equal("Fixed."))
		var got []string
		for entry, err := range protocol.UnpackEntries(sender.End(t.Context(), "", "").Rest) {
			f.Expect(err).NotTo(HaveOccurred())
			got = append(got, fmt.Sprintf("%s %s %t %s", entry.Type, entry.Tool, entry.Failed, entry.Text))
		}
		f.Expect(got).To(Equal(want[v.program]))
	})
}
