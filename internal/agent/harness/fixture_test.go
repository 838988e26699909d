package harness_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/agent/brokerclient"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/harness"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/scripted"
)

const modelToken = "the-attempts-model-token"

// vendor is a CLI, and output in the shape that it prints.
type vendor struct {
	harness  v1.Harness
	program  string
	protocol v1.Protocol
	// success runs a command that fails, edits a file and answers "Fixed." in the session s-1, which is kept in history.
	success, history string
	// failure ends with the error "out of luck".
	failure string
	// resumeArg is among the arguments that resume the session.
	resumeArg string
}

var claudeCode = vendor{
	harness: v1.HarnessClaudeCode, program: "claude", protocol: v1.ProtocolAnthropic,
	history: "projects/-work/s-1.jsonl", resumeArg: "--resume=s-1",
	success: `{"type":"system","subtype":"init","session_id":"s-1","tools":["Bash","Edit"]}
{"type":"assistant","message":{"content":[{"type":"text","text":"Looking."},{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"go test"}}]},"session_id":"s-1"}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t1","content":"exit status 1","is_error":true}]},"session_id":"s-1"}
a line that is not JSON
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t2","name":"Edit","input":{"file_path":"main.go"}}]},"session_id":"s-1"}
{"type":"result","subtype":"success","is_error":false,"result":"Fixed.","session_id":"s-1"}
`,
	failure: `{"type":"result","subtype":"success","is_error":true,"result":"out of luck","session_id":"s-1"}
`,
}

var codex = vendor{
	harness: v1.HarnessCodex, program: "codex", protocol: v1.ProtocolOpenAIResponses,
	history: "sessions/2027/01/02/rollout-2027-01-02T10-00-00-s-1.jsonl", resumeArg: "s-1",
	success: `{"type":"thread.started","thread_id":"s-1"}
{"type":"turn.started"}
{"type":"item.completed","item":{"id":"item_0","type":"agent_message","text":"Looking."}}
{"type":"item.started","item":{"id":"item_1","type":"command_execution","command":"go test","status":"in_progress"}}
{"type":"item.completed","item":{"id":"item_1","type":"command_execution","command":"go test","aggregated_output":"FAIL\n","exit_code":1,"status":"failed"}}
a line that is not JSON
{"type":"item.completed","item":{"id":"item_2","type":"file_change","changes":[{"path":"main.go","kind":"update"}]}}
{"type":"item.completed","item":{"id":"item_3","type":"agent_message","text":"Fixed."}}
{"type":"turn.completed","usage":{"input_tokens":10,"output_tokens":2}}
`,
	failure: `{"type":"thread.started","thread_id":"s-1"}
{"type":"turn.failed","error":{"message":"out of luck"}}
`,
}

// fixture is one attempt, with the fake CLI on its PATH and a scripted model for its gateway.
type fixture struct {
	*WithT
	*harness.Harness
	t       *testing.T
	gateway *fakeGateway
}

func onEachVendor(t *testing.T, test func(f *fixture, v vendor)) {
	for _, v := range []vendor{claudeCode, codex} {
		t.Run(v.program, func(t *testing.T) { test(newFixture(t, v), v) })
	}
}

func newFixture(t *testing.T, v vendor) *fixture {
	f := &fixture{WithT: NewWithT(t), t: t, gateway: &fakeGateway{}}
	f.modelAnswers("default: {text: OK}")
	bin := t.TempDir()
	self, err := os.Executable()
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(os.Symlink(self, filepath.Join(bin, v.program))).To(Succeed())

	m := protocol.Model{Provider: "acme", ID: "big", Protocol: v.protocol}
	f.Harness = &harness.Harness{
		Prompt: &protocol.Prompt{Harness: v.harness, Model: m, MaxTurns: 10, Tools: []v1.Tool{v1.ToolRead, v1.ToolEdit, v1.ToolBash}},
		System: "Be brief.", Conversation: &conversation.Conversation{}, Dir: t.TempDir(), Home: t.TempDir(),
		Env: proc.Env{"PATH=" + bin, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")},
		Model: &model.Client{
			Gateway: brokerclient.Gateway{URL: "http://gateway", Token: modelToken, Transport: f.gateway},
			Model:   m, Log: activity.NewLog(io.Discard, 1, time.Now),
		},
	}
	return f
}

// nextAttempt continues the conversation, as it is stored, in new directories.
func (f *fixture) nextAttempt(v vendor) *fixture {
	delta, err := f.Conversation.Delta()
	f.Expect(err).NotTo(HaveOccurred())
	next := newFixture(f.t, v)
	next.Conversation, err = conversation.Restore([]protocol.Delta{*delta})
	f.Expect(err).NotTo(HaveOccurred())
	return next
}

func (f *fixture) modelAnswers(script string) {
	parsed, problems := scripted.Parse([]byte(script))
	f.Expect(problems).To(BeEmpty())
	f.gateway.script = parsed
}

func (f *fixture) ask(question string, b behaviour) (string, error) {
	data, err := json.Marshal(b)
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(os.WriteFile(filepath.Join(f.Dir, behaviourFile), data, 0o600)).To(Succeed())
	return f.Ask(f.t.Context(), conversation.Message{Text: question})
}

// invocation is that of the latest ask.
func (f *fixture) invocation() (seen invocation) {
	f.Expect(json.Unmarshal(f.read(f.Dir, invocationFile), &seen)).To(Succeed())
	return seen
}

func (f *fixture) read(dir, name string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, name))
	f.Expect(err).NotTo(HaveOccurred())
	return data
}

func failWith(reason v1.Reason, part string) OmegaMatcher {
	return And(MatchError(ContainSubstring(part)), WithTransform(failure.Reason, Equal(reason)))
}

// fakeGateway answers from a script, and keeps the requests.
type fakeGateway struct {
	script *scripted.Script

	mu       sync.Mutex
	requests []gatewayRequest
}

type gatewayRequest struct{ Authorization, Body string }

func (g *fakeGateway) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	g.requests = append(g.requests, gatewayRequest{request.Header.Get("Authorization"), string(body)})
	g.mu.Unlock()
	request.Body = io.NopCloser(bytes.NewReader(body))
	return g.script.RoundTrip(request)
}

func (g *fakeGateway) received() []gatewayRequest {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.requests
}
