package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/git"
)

func TestSSHHostName(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("It needs ssh.")
	}
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(dir, "config"), []byte("Host work\n  HostName code.example\n"), 0o600)).To(Succeed())
	runner := git.New(dir, git.Configure(os.Environ(), map[string]string{"core.sshCommand": "ssh -F config"})).With("GIT_SSH_COMMAND=")

	g.Expect(runner.SSHHostName(t.Context(), "work")).To(Equal("code.example"))
	g.Expect(runner.SSHHostName(t.Context(), "other.example")).To(Equal("other.example"))
	g.Expect(runner.With("GIT_SSH_COMMAND=false").SSHHostName(t.Context(), "work")).To(BeEmpty())
}
