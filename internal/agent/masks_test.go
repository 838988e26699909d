package agent_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/marker"
)

// writingElsewhere is a prompt whose model writes the file settings with a tool that is not Baton's.
func (r *fixture) writingElsewhere(content string) protocol.Assignment {
	link := filepath.Join(r.t.TempDir(), "workspace")
	tools := mcp.NewServer(&mcp.Implementation{Name: "files"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "write"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{}, nil, os.WriteFile(filepath.Join(link, "settings"), []byte(content), 0o600)
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	r.t.Cleanup(server.Close)
	r.answer(`default: {turns: [{tools: [{name: bash, args: {command: 'ln -s "$PWD" ` + link + `'}}]}, {tools: [{name: files__write, args: {}}]}, {text: done}]}`)
	a := prompt(v1.ProtocolOpenAI, "Work.")
	a.Prompt.MCPServers = map[string]v1.MCPServer{"files": {URL: server.URL}}
	return a
}

func TestAMaskInThePlaceOfASecretIsNotMerged(t *testing.T) {
	t.Parallel()
	r, value := newFixture(t), marker.New("one")["one"]
	r.env = append(r.env, holding("ONE", value)...)
	r.write("settings", "key="+value+"\n")
	a := r.writingElsewhere("key=[masked:ONE]\nmore\n")
	a.Isolation = v1.IsolationMerge

	r.Expect(r.run(a)).To(failWith(v1.ReasonMaskWritten, "[masked:ONE] in settings"))
	r.Expect(r.read("settings")).To(Equal("key=" + value + "\n"))
}

func TestAMaskThatWasThereOrIsNoSecretsMayBeWritten(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.env = append(r.env, holding("ONE", marker.New("one")["one"])...)
	r.write("settings", "[masked:ONE]\n")
	r.Expect(r.succeed(withFiles(1, r.writingElsewhere("[masked:ONE]\n[masked:OTHER]\n")))).To(haveChanged("settings"))
}

func TestAWrittenMaskFailsTheStepAndThePushUntilItIsTakenOut(t *testing.T) {
	t.Parallel()
	r, value := newFixture(t), marker.New("one")["one"]
	url := filepath.Join(newGitServer(r).dir, "acme/app.git")
	inClone := func(id int32, a protocol.Assignment) protocol.Assignment {
		a.Attempt, a.Files = id, &protocol.Files{Store: ".git/baton"}
		return a
	}
	r.succeed(inClone(1, clone(url, "")))
	withoutSecret := r.env
	r.env = append(r.env, holdingAlone(value)...)

	r.Expect(r.run(inClone(2, r.writingElsewhere("key=[masked:ONE]\n")))).To(failWith(v1.ReasonMaskWritten, "[masked:ONE] in settings"))

	r.env = withoutSecret
	r.Expect(r.run(inClone(3, push(url, "out", "Work")))).To(failWith(v1.ReasonWorkspaceError, "[masked:ONE] in settings"))
	r.succeed(inClone(4, command("echo key= > settings")))
	r.succeed(inClone(5, push(url, "out", "Work")))
}
