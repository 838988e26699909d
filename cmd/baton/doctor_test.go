package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const doctorsKey = "sk-0123456789abcdef"

// listsModels starts a provider that has only its list of models, and takes only doctorsKey or none.
func (f *fixture) listsModels(list string) (url string) {
	return f.provider(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case r.Method != http.MethodGet || r.URL.Path != "/v1/models":
			f.Errorf("%s %s may cost money", r.Method, r.URL)
		case key != "" && key != doctorsKey:
			http.Error(w, "Incorrect API key provided: "+key, http.StatusUnauthorized)
		default:
			fmt.Fprintf(w, `{"data": %s}`, list)
		}
	})
}

func (f *fixture) provider(handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	return server.URL
}

func (f *fixture) doctor(status int, args ...string) *process {
	f.Helper()
	p := f.baton(status, append([]string{"doctor"}, args...)...)
	if said := p.stdout.String() + p.stderr.String(); strings.Contains(said, doctorsKey[:8]) {
		f.Errorf("a key is shown in:\n%s", said)
	}
	return p
}

func usesModel(name string) string {
	return flow("\nsteps: [{name: ask, prompt: Hello., model: '" + name + "'}]")
}

func TestDoctorFindsNoProblemOnABareMachine(t *testing.T) {
	f := newFixture(t, "flow.yaml", usesModel("smart"))
	f.doctor(0).prints("✓ git version", "- repository", "! models no provider is set up", "Export ANTHROPIC_API_KEY", "- cluster", "0 problems, 1 warning.")
	f.doctor(1, "flow.yaml").prints("✗ workflow", "no provider is set up", "ANTHROPIC_API_KEY", "1 problem")
	f.doctor(2, "missing.yaml")
	f.equal(f.sh(`ls -A "$XDG_STATE_HOME"`), "")
}

func TestDoctorTriesAKey(t *testing.T) {
	f := newFixture(t, "flow.yaml", usesModel("claude-haiku-4-5"))
	f.env = append(f.env, "ANTHROPIC_BASE_URL="+f.listsModels(`[{"id": "claude-haiku-4-5-20251001"}]`), "ANTHROPIC_API_KEY="+doctorsKey+"\r\n")
	f.doctor(0).prints("✓ anthropic 127.0.0.1:", "answers with the key in ANTHROPIC_API_KEY", "! smart anthropic:", "is not among the models")
	f.doctor(0, "flow.yaml").prints("✓ claude-haiku-4-5", "0 problems, 0 warnings.")

	f.env = append(f.env, "ANTHROPIC_API_KEY="+doctorsKey+"-revoked")
	f.doctor(1).prints("✗ anthropic", "refuses the key in ANTHROPIC_API_KEY", "Export a key")
}

func TestDoctorJudgesAProvidersAnswer(t *testing.T) {
	answers := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	quotesKey := func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "%s\r\n\r\n", r.Header.Get("Authorization"))
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		status  int
		want    string
	}{
		"a refusal with status 400":   {answers(400, `{"error": "API key not valid"}`), 1, "refuses the key"},
		"a key that may not list":     {answers(401, `{"error": "Missing scopes: api.model.read"}`), 0, "could not be checked"},
		"no list":                     {answers(404, ""), 0, "no list of models (status 404)"},
		"a web page":                  {answers(200, "<html>"), 0, "check the base URL"},
		"a redirect":                  {answers(308, ""), 1, "redirects elsewhere"},
		"a broken reply with the key": {quotesKey, 1, "[redacted]"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.env = append(f.env, "OPENAI_BASE_URL="+f.provider(c.handler)+"/"+doctorsKey, "OPENAI_API_KEY="+doctorsKey)
			f.doctor(c.status).prints(c.want)
		})
	}
}

func TestDoctorFailsOnlyForAProviderThatIsNeeded(t *testing.T) {
	f := newFixture(t, "flow.yaml", usesModel("ollama:qwen3"))
	f.env = append(f.env, "OLLAMA_BASE_URL="+f.provider(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	f.doctor(0).prints("! ollama", "cannot be reached", "Start the server")
	f.doctor(1, "flow.yaml").prints("✗ ollama", "cannot be reached")

	f.env = append(f.env, "OLLAMA_BASE_URL="+f.listsModels("null")+"/v1")
	f.doctor(1, "flow.yaml").prints("✓ ollama", "✗ ollama:qwen3", "ollama pull qwen3")
	f.env = append(f.env, "OLLAMA_BASE_URL="+f.listsModels(`[{"id": "qwen3:latest"}]`)+"/v1")
	f.doctor(0, "flow.yaml").prints("✓ ollama:qwen3")
}

func TestDoctorChecksThisMachine(t *testing.T) {
	f := newFixture(t, "old/git", "#!/bin/sh\necho git version 2.25.1\n")
	f.sh("git init -q -b main")
	f.doctor(0).prints("! repository", "has no commit yet")
	f.commitAll()
	f.doctor(0).prints("✓ repository")
	f.write(".git/config", "[broken")
	f.doctor(1).prints("✗ repository", "bad config", "Make `git status` work")

	f.sh("rm -r .git; chmod +x old/git")
	f.env = append(f.env, "PATH="+filepath.Join(f.dir, "old")+":"+os.Getenv("PATH"), "XDG_STATE_HOME="+filepath.Join(f.dir, "old", "git"))
	f.doctor(1).prints("✗ git version 2.25.1 is too old", "✗ runs", "Set XDG_STATE_HOME")
	f.env = append(f.env, "PATH=")
	f.doctor(1).prints("✗ shell", "! git git is not in PATH")
}

func TestDoctorMindsAClusterWithoutBatonOnlyIfItWasChosen(t *testing.T) {
	f := newFixture(t)
	f.write("kubeconfig", `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "`+f.provider(http.NotFound)+`"}}]}`)
	f.env = append(f.env, "KUBECONFIG=kubeconfig")
	f.doctor(0).prints("! cluster", "does not have Baton", "helm install")
	f.doctor(1, "-n", "team").prints("✗ cluster", "does not have Baton", "1 problem, 0 warnings.")
	f.doctor(0, "--local").prints("0 problems, 1 warning.")
}
