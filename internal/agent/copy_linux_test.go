package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

func TestACopyThatAnotherProcessHoldsIsNotReused(t *testing.T) {
	t.Parallel()
	for name, holder := range map[string][]string{
		"its directory": {"sh", "-c", `cd copy/lib && : > "$0/held" && exec sleep 600`},
		"an open file":  {"sh", "-c", `exec 3>> copy/lib/file && : > held && exec sleep 600`},
		"a mount":       {"unshare", "-rm", "sh", "-c", `mkdir to && mount --bind copy/lib to && : > held && exec sleep 600`},
	} {
		t.Run(name, func(t *testing.T) {
			if holder[0] == "unshare" && exec.CommandContext(t.Context(), "unshare", "-rm", "mount", "--bind", ".", ".").Run() != nil {
				t.Skip("this user cannot mount in a namespace of its own")
			}
			r, idle, outside := newFixture(t), t.TempDir(), t.TempDir()
			r.write("lib/file", "text")
			r.env = append(r.env, protocol.EnvIdleCopies+"="+idle)
			step := r.start(isolated(v1.IsolationScratch, `ln -s "$PWD" `+outside+`/copy; until test -e `+outside+`/held; do sleep 0.01; done`))
			link := filepath.Join(outside, "copy")
			r.Eventually(link).Should(BeADirectory())

			daemon := exec.CommandContext(t.Context(), holder[0], append(holder[1:], outside)...)
			daemon.Dir = outside
			r.Expect(daemon.Start()).To(Succeed())
			t.Cleanup(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })

			r.Expect(step.wait().Failure).To(BeNil())
			r.Expect(os.ReadDir(idle)).To(BeEmpty())
		})
	}
}
