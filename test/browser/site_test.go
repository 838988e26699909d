//go:build browser

package browser

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"baton.dev/baton/test/ports"
)

const pagesAccount = "system:serviceaccount:" + operatorNamespace + ":baton-ui"

// site is the pages as the chart runs them: baton-ui with the chart's roles, and a real OpenID provider.
type site struct {
	*fixture
	url, issuer, account string
	port                 int
	// server is the replica that was started last.
	server *exec.Cmd
}

func (f *fixture) site() *site {
	f.Helper()
	port := f.freePort()
	// The provider is on 127.0.0.1, which a browser takes for another site.
	s := &site{fixture: f, port: port, url: fmt.Sprintf("http://localhost:%d", port), account: f.kubeconfig(pagesAccount)}
	provider := exec.CommandContext(f.Context(), "node", f.testdata("oidc/provider.js"), s.url+"/auth/callback")
	out, err := provider.StdoutPipe()
	f.must(err)
	f.must(provider.Start())
	f.Cleanup(func() { _ = provider.Wait() })
	for lines := bufio.NewScanner(out); s.issuer == ""; {
		if !lines.Scan() {
			f.Fatal("the OpenID provider did not start: use make test-browser")
		}
		if issuer, found := strings.CutPrefix(lines.Text(), "issuer "); found {
			s.issuer = issuer
		}
	}
	s.replica(port)
	return s
}

func (f *fixture) freePort() int {
	free, err := ports.Free(f.Context(), 1)
	f.must(err)
	return free[0]
}

// replica starts a server, and returns its address.
func (s *site) replica(port int) string {
	s.Helper()
	address := fmt.Sprintf("127.0.0.1:%d", port)
	cmd := exec.CommandContext(s.Context(), filepath.Join(filepath.Dir(os.Getenv("BATON")), "baton-ui"), "--bind-address", address,
		"--url", s.url, "--oidc-issuer", s.issuer, "--oidc-client-id", "baton", "--oidc-scope", "email", "--oidc-scope", "groups")
	cmd.Dir, cmd.Stderr = s.dir, s.Output()
	cmd.Env = []string{"KUBECONFIG=" + s.account, "OIDC_CLIENT_SECRET=client-secret", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	if os.Getenv("GOCOVERDIR") != "" { // It writes its counts only if it is given the time to end.
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	}
	s.must(cmd.Start())
	s.server = cmd
	s.Cleanup(func() { _ = cmd.Wait() })
	s.eventually("baton-ui listens", func() bool {
		request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+address+"/healthz", nil)
		s.must(err)
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil
	})
	return address
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("it is still not so that %s", what)
		}
	}
}

// caller makes the requests that a page would, without a browser.
type caller struct {
	*site
	header http.Header
	// replica is the server's address, if it is not the site's.
	replica string
}

// signIn returns the end of a sign-in for a page, and a caller with a copy of the cookies that it has left.
func (s *site) signIn(login, page string) (c caller, arrived *url.URL) {
	s.Helper()
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar, Timeout: patience}
	arrived, err := url.Parse(s.url + "/auth/login?page=" + url.QueryEscape(page))
	s.must(err)
	for _, step := range [][2]string{{http.MethodGet, ""}, {http.MethodPost, "login=" + url.QueryEscape(login)}} {
		request, err := http.NewRequestWithContext(s.Context(), step[0], arrived.String(), strings.NewReader(step[1]))
		s.must(err)
		response, err := browser.Do(request)
		s.must(err)
		s.must(response.Body.Close())
		arrived = response.Request.URL
	}
	c = caller{site: s, header: http.Header{"Baton-Page": {"1"}}}
	for _, cookie := range jar.Cookies(arrived) {
		c.header.Add("Cookie", cookie.String())
	}
	return c, arrived
}

func (s *site) as(login string) caller {
	s.Helper()
	c, _ := s.signIn(login, "")
	return c
}

func (c caller) with(name, value string) caller {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

// open takes METHOD PATH, and perhaps a body.
func (c caller) open(line string) (status int, body *bufio.Reader) {
	c.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequestWithContext(c.Context(), parts[0], c.url+"/api/"+parts[1], strings.NewReader(parts[2]))
	c.must(err)
	request.Header = c.header
	if c.replica != "" {
		request.URL.Host = c.replica
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	c.must(err)
	c.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode, bufio.NewReader(response.Body)
}

// expect makes a request whose answer must have a status and a text, and returns that answer.
func (c caller) expect(line string, status int, text string) string {
	c.Helper()
	got, body := c.open(line)
	answer, err := io.ReadAll(body)
	if got != status || !strings.Contains(string(answer), text) || err != nil {
		c.Errorf("%s: status %d, %.500q and %v, want %d and %q", line, got, answer, err, status, text)
	}
	return string(answer)
}

// follow reads a stream up to a text, and returns what it has read, and the rest.
func (c caller) follow(path, text string) (read string, rest *bufio.Reader) {
	c.Helper()
	_, rest = c.open("GET " + path)
	return c.readUntil(rest, text), rest
}

func (c caller) readUntil(stream *bufio.Reader, text string) (read string) {
	c.Helper()
	for !strings.Contains(read, text) {
		line, err := stream.ReadString('\n')
		if read += line; err != nil {
			c.Fatalf("a stream ended with %v before %q:\n%.2000s", err, text, read)
		}
	}
	return read
}
