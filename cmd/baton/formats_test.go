package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"baton.dev/baton/internal/spend/scripted"
)

func wantParts(t *testing.T, text string, present bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) != present {
			t.Errorf("want %q to be present: %v, in:\n%s", part, present, text)
		}
	}
}

func TestAnOctomindRoleGetsTheUsersValuesAndAManifestDoesNot(t *testing.T) {
	const home = "home/.local/share/octomind/"
	f := newFixture(t,
		"w.toml", "name = 'w'\nsteps = [{name = 'a', role = 'law:any', prompt = 'x'}]",
		"agents/law/any.toml", `[[roles]]
system = 'In {{INPUT:LAND}} for {{ENV:FIRM}}, {{{{ENV:TEXT}}}}.'
mcp.server_refs = ['db']`,
		home+"inputs.toml", "LAND = 'Narnia'\nPIN = 'hush-1'",
		home+"config/config.toml", `[[mcp.servers]]
name = 'db'
type = 'stdio'
command = 'sh'
args = ['-c', 'echo $1 $2 $3 $TOKEN $DB_TOKEN. > seen', 'sh', '{{INPUT:PIN}}', '{{ENV:FIRM}}', 'db://me:hush-2@host']
env = {TOKEN = 'hush-3'}`,
		"script.yaml", "default: {text: OK}")
	f.env = append(f.env, "HOME="+filepath.Join(f.dir, "home"), "FIRM=Acme")

	converted := f.baton(0, "convert", "w.toml", "--run", "--set=LAND=a", "--set=FIRM=b", "go")
	wantParts(t, converted.stdout.String(), true, "In {{inputs.LAND}} for {{inputs.FIRM}}, {{ENV:TEXT}}.")
	wantParts(t, converted.stdout.String(), false, "Narnia", "Acme", "hush", "inputs.DB_", "inputs.PIN")
	converted.says("kubectl create secret generic w-mcp --from-literal=DB_ARG_2=VALUE", "--from-literal=DB_TOKEN=VALUE --from-literal=PIN=VALUE")
	f.baton(2, "submit", "w.toml", "--set=LAND=a", "--set=FIRM=b", "--set=DB_TOKEN=d", "go").says(`no input "DB_TOKEN"`)
	planned := f.baton(0, "run", "w.toml", "--dry-run")
	wantParts(t, planned.stdout.String(), true, "MCP server db: sh -c {{inputs.DB_ARG_2}}")
	wantParts(t, planned.stderr.String(), true, `reads "FIRM" from your environment`)

	// The server only writes down what it was given, so the step fails.
	f.baton(1, "run", "w.toml", "--script=script.yaml", "go")
	wantParts(t, f.read("seen"), true, "hush-1 Acme db://me:hush-2@host hush-3 .")
	f.baton(1, "run", "w.toml", "--script=script.yaml", "--set=PIN=other", "go")
	wantParts(t, f.read("seen"), true, "other Acme")

	f.env = append(f.env, "OPENAI_API_KEY=sk-0123456789", "FIRM=key sk-0123456789")
	refused := f.baton(2, "run", "w.toml", "--script=script.yaml", "go")
	wantParts(t, refused.stderr.String(), true, "any.toml:2", "--set FIRM=VALUE")
}

func TestAPikitFileTidiesItsInputAndFallsBackOnTheDefaultModel(t *testing.T) {
	f := newFixture(t,
		"w.yml", "steps: [{id: a, model: claude-opus-4-6, prompt: '[{{input}}]'}]",
		"config.yaml", `apiVersion: baton.dev/v1alpha1
kind: ModelProvider
metadata: {name: mine}
spec: {script: "default: {echo: true}", aliases: {default: only}}`)
	run := f.baton(0, "run", "w.yml", "--config=config.yaml", "--format=text", "a \t b\n\nc")
	wantParts(t, run.stdout.String(), true, "[a b c]")
	wantParts(t, run.stderr.String(), true, "w.yml:1: warning:", `uses mine:only: it asks for "claude-opus-4-6"`)
}

func TestAPikitCommandRunsAsInAShellAndJoinsTheConversation(t *testing.T) {
	f := newFixture(t,
		"w.yml", `steps:
- {id: before, prompt: Begin.}
- id: test
  command: 'echo >> rounds; false; echo "$WORD $(grep -c "" rounds)" >&2; exit 1'
  args: {WORD: Round}
  loop: {until: round 2}
- {id: after, prompt: Explain.}`)
	script, _ := scripted.Parse([]byte("default: {text: Noted.}"))
	var last atomic.Value
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		last.Store(string(body))
		request.Body = io.NopCloser(bytes.NewReader(body))
		script.ServeHTTP(w, request)
	}))
	defer provider.Close()
	f.env = append(f.env, "ANTHROPIC_BASE_URL="+provider.URL)

	f.baton(0, "run", "w.yml", "x")
	if sent := last.Load().(string); !regexp.MustCompile(`Begin.*Noted.*exit status 1.*Round 1.*Round 2.*Explain`).MatchString(sent) {
		t.Errorf("the last step sent %s", sent)
	}
}

func TestAStepKeepsItsWrittenNameInHeadingsAndEvents(t *testing.T) {
	f := newFixture(t, "script.yaml", "replies: [{step: step-3, echo: true}]\ndefault: {text: OK}", "w.toml", `name = 'w'
steps = [
  {name = 'p', parallel = true, run = [
    {name = '审查', role = 'developer', prompt = 'x', count = 2}, {name = 'Тест кода', role = 'developer', prompt = 'x'}]},
  {name = '总结', role = 'developer', prompt = '{{p}}'},
]`)
	events := f.baton(0, "run", "w.toml", "--script=script.yaml", "--format=jsonl", "go").stdout.String()
	f.inOrder(events, `── 审查 #2 ──\nOK","session_id":"","step":"审查"`, `"step":"Тест кода"`,
		`── 审查 ──\n── 审查 #1 ──\nOK`, `── Тест кода ──\nOK`, `"step":"总结"`)
}

func TestAPikitStepPastItsMaxIsWarnedOf(t *testing.T) {
	f := newFixture(t, "script.yaml", "default: {text: again}",
		"w.yml", "steps: [{id: a, prompt: x, loop: {max: 2}, branch: [{when: again, goto: a}]}, {id: z, prompt: x}]")
	f.inOrder(f.baton(0, "run", "w.yml", "--script=script.yaml", "go").stderr.String(), "⚠ a: reached its loop.max of 2", "✓ z")
}
