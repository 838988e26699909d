package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/spend/scripted"
	"baton.dev/baton/test/forgetest"
	"baton.dev/baton/test/manual"
)

// settings give a page the projects, the models and the forge that its reader is taken to have.
var settings = map[string]func(*fixture, *manual.Reader){
	"clean-up":     forCleanUp,
	"debugging":    forDebugging,
	"local-models": forLocalModels,
	"migration":    forMigration,
	"review-in-ci": forReviewInCI,
}

func TestTheManualOnALaptop(t *testing.T) {
	t.Parallel()
	pages, err := manual.Pages("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		if len(page.Laptop) == 0 {
			continue
		}
		t.Run(page.Name, func(t *testing.T) {
			f := newFixture(t)
			self, err := os.Executable()
			f.must(err)
			reader := &manual.Reader{Home: f.dir, Baton: self, Env: []string{asBaton + "=1"}, Log: t.Output()}
			if set := settings[page.Name]; set != nil {
				set(f, reader)
			}
			f.must(reader.Follow(t.Context(), page.Laptop))
		})
	}
}

// serveScript starts a provider that answers from a script, and returns its address.
func (f *fixture) serveScript(script string) string {
	f.Helper()
	model, problems := scripted.Parse([]byte(script))
	if model == nil {
		f.Fatal(problems)
	}
	server := httptest.NewServer(model)
	f.Cleanup(server.Close)
	return server.URL
}

func (f *fixture) giveKey(r *manual.Reader, script string) {
	r.Env = append(r.Env, "ANTHROPIC_API_KEY=made-up", "ANTHROPIC_BASE_URL="+f.serveScript(script))
}

func forCleanUp(f *fixture, r *manual.Reader) {
	r.Env = append(r.Env, "XDG_STATE_HOME="+f.state)
	f.write("fix.yaml", strings.Replace(flow(` {steps: [{name: a, run: "true"}]}`), "name: flow", "name: fix", 1))
	f.baton(0, "run", "fix.yaml")
}

func forDebugging(f *fixture, r *manual.Reader) {
	f.giveKey(r, `
default:
  turns:
  - tools: [{name: write, args: {path: RELEASE_NOTES.md, content: "Logins may now have dots."}}]
  - text: I have written the release notes.`)
}

func forLocalModels(f *fixture, r *manual.Reader) {
	address := f.serveScript(`default: {text: Hello!, usage: {input: 1500, output: 3}}`)
	r.Replace = map[string]string{"http://localhost:11434": address}
	r.Env = append(r.Env, "OLLAMA_BASE_URL="+address+"/v1")
}

func forMigration(f *fixture, r *manual.Reader) {
	script := "replies:\n- {match: write short rules, text: Call os.ReadFile and drop the import of io/ioutil.}\n" +
		"- {match: store.go, model: claude-sonnet-4-6, text: 'CANNOT: the call is inside a code template'}\n"
	for _, name := range []string{"config.go", "server.go", "store.go"} {
		f.write("app/"+name, "ioutil.ReadFile(path)\n")
		script += fmt.Sprintf("- {match: %s, turns: [{tools: [{name: write, args: {path: %[1]s, content: \"os.ReadFile(path)\\n\"}}]}, {text: Done.}]}\n", name)
	}
	f.write("app/Makefile", "test:\n\t@! grep ioutil *.go\n")
	f.sh("cd app; git init -q; git add .; git -c user.name=User -c user.email=user@example.com commit -qm First")
	f.giveKey(r, script)
}

func forReviewInCI(f *fixture, r *manual.Reader) {
	f.giveKey(r, `
replies:
- {match: for security, text: '{"findings": ["login.go:1 does not escape the name."]}'}
- {match: Review this change, text: '{"findings": []}'}
- {match: Check each, text: '{"report": "login.go:1 puts the name into the query unescaped.", "block": true}'}
- {match: Split this, text: '{"summary": "The review found one fault.", "lines": [{"path": "login.go", "line": 1, "body": "The name goes into the query unescaped."}]}'}`)
	forge := forgetest.GitHub(f, "127.0.0.1")
	repository, token := forge.NewRepository(map[string]string{"README.md": "An app.\n"}), forge.Token(forgetest.Bot)
	forge.Push(forgetest.Maintainer, repository, "login", map[string]string{"login.go": `db.Query("… WHERE name = " + name)` + "\n"})
	f.sh(fmt.Sprintf("git clone -q %s/%s app; git -C app switch -q login", strings.Replace(forge.URL(), "//", "//x:"+token+"@", 1), repository))

	delivered := make(chan []byte, 10)
	hook := forgetest.NewRelay(f, func(d forgetest.Delivery) forgetest.Answer {
		delivered <- d.Body
		return forgetest.Answer{}
	})
	forge.AddHook(repository, hook.URL, "secret")
	pull := forge.OpenPullRequest(forgetest.Maintainer, repository, "login", "Look users up by name", "")
	f.write("event.json", string(<-delivered))

	r.Replace = map[string]string{"acme/app": repository}
	r.Actions = map[string]func(string) error{
		// The job's last step is run in the reader's clone, with what Actions would add to its environment.
		"job": func(step string) error {
			job, err := os.ReadFile("../../examples/review-pr/github-actions.yaml")
			f.must(err)
			NewWithT(f).Expect(string(job)).To(HaveSuffix(step))
			r.Env = append(r.Env, "GITHUB_TOKEN="+token, "GITHUB_SERVER_URL="+forge.URL(),
				"GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH="+filepath.Join(f.dir, "event.json"))
			return nil
		},
		"read-comments": func(shown string) error {
			var text strings.Builder
			for _, comment := range forge.Comments(pull) {
				if comment.Path != "" {
					fmt.Fprintf(&text, "%s:%d: ", comment.Path, comment.Line)
				}
				_, visible, _ := strings.Cut(comment.Body, "-->")
				fmt.Fprintln(&text, strings.TrimSpace(visible))
			}
			return r.Compare(shown, text.String())
		},
	}
}
