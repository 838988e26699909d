package git

import (
	"cmp"
	"context"
	"strings"

	"baton.dev/baton/internal/agent/proc"
)

// SSHHostName asks the ssh that git would use which host a name stands for. It connects to nothing,
// and is empty if ssh does not say.
func (r Runner) SSHHostName(ctx context.Context, name string) string {
	configured, _ := r.Line(ctx, "config", "core.sshCommand") // It fails if there is none.
	var out strings.Builder
	ssh := cmp.Or(r.Env.Get("GIT_SSH_COMMAND"), configured, "ssh")
	command := proc.Command{Args: []string{"sh", "-c", ssh + ` -G -- "$1"`, "sh", name}, Dir: r.Dir, Env: r.Env, Stdout: &out}
	if command.Run(ctx) != nil {
		return ""
	}
	for line := range strings.Lines(out.String()) {
		if host, found := strings.CutPrefix(line, "hostname "); found {
			return strings.TrimSpace(host)
		}
	}
	return ""
}
