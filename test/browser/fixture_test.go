//go:build browser

package browser

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// fixture is a user's directory and environment, with no key and no cluster.
type fixture struct {
	*testing.T
	dir, home string
	// refused is set by a test in which the server is meant to refuse a request.
	refused bool
	// tolerated matches further errors that a test expects in the console.
	tolerated *regexp.Regexp
}

func newFixture(t *testing.T) *fixture { return &fixture{T: t, dir: t.TempDir(), home: t.TempDir()} }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// write makes a file in the user's home, out of the steps' way, and returns its path.
func (f *fixture) write(name, text string) string {
	f.Helper()
	path := filepath.Join(f.home, name)
	f.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// flow writes a workflow with this spec.
func (f *fixture) flow(name, spec string) string {
	return f.write(name+".yaml", "apiVersion: baton.dev/v1alpha1\nkind: Workflow\nmetadata: {name: "+name+"}\nspec:"+strings.ReplaceAll(spec, "\n", "\n  "))
}

func (f *fixture) testdata(name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	f.must(err)
	return path
}

func (f *fixture) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), os.Getenv("BATON"), args...)
	cmd.Dir, cmd.Env = f.dir, []string{"HOME=" + f.home, "PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// baton runs the command, which must end with the given status, and returns its standard output.
func (f *fixture) baton(status int, args ...string) string {
	f.Helper()
	var stderr bytes.Buffer
	cmd := f.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		f.Fatalf("baton %s: %v, want status %d\n%s", strings.Join(args, " "), err, status, &stderr)
	}
	return string(out)
}

// start leaves a command running until the test ends.
func (f *fixture) start(args ...string) *bufio.Reader {
	f.Helper()
	cmd := f.command(args...)
	out, err := cmd.StdoutPipe()
	f.must(err)
	f.must(cmd.Start())
	f.Cleanup(func() { _ = cmd.Wait() })
	return bufio.NewReader(out)
}

// repository makes the directory a git repository with these files, given as names and texts.
func (f *fixture) repository(files map[string]string) {
	f.Helper()
	for name, text := range files {
		f.must(os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
	}
	git := exec.CommandContext(f.Context(), "sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start")
	git.Dir = f.dir
	f.must(git.Run())
}
