package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/version"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/local/checkout"
)

// oldestGit is the first that takes settings from the environment, which is how Baton passes them.
var oldestGit = version.MajorMinor(2, 31)

// Machine checks what a local run needs, if it is started in dir.
func Machine(ctx context.Context, env local.Env, dir string) []Finding {
	return []Finding{checkShell(env), checkGit(ctx, env, dir), checkRepository(ctx, env, dir), checkRunsDir(env)}
}

func checkShell(env local.Env) Finding {
	const shell subject = "shell"
	path, err := env.Shell()
	switch {
	case err != nil:
		return shell.finding(Problem, "neither bash nor sh is in PATH").remedy("Install bash, or add its directory to PATH.")
	case filepath.Base(path) != "bash":
		return shell.finding(Warning, "bash is not in PATH, so commands run in %s", path).remedy("Install bash if your steps use its syntax.")
	}
	return shell.finding(OK, "%s", path)
}

func checkGit(ctx context.Context, env local.Env, dir string) Finding {
	const program subject = "git"
	if _, err := env.Find("git"); err != nil {
		return program.finding(Warning, "git is not in PATH").remedy("Install git. A run needs it for a private copy and for a push.")
	}
	line, err := git.New(dir, env).Line(ctx, "version")
	if err != nil {
		return program.failure(Problem, err).remedy("Repair git, so that `git version` works.")
	}
	line = strings.TrimPrefix(line, "git ")
	if found, err := version.ParseGeneric(strings.TrimPrefix(line, "version ")); err == nil && found.LessThan(oldestGit) {
		return program.finding(Problem, "%s is too old", line).remedy("Install git %s or later.", oldestGit)
	}
	return program.finding(OK, "%s", line)
}

func checkRepository(ctx context.Context, env local.Env, dir string) Finding {
	const repository subject = "repository"
	found, err := checkout.Find(ctx, dir, env)
	var remotes []string
	if err == nil {
		remotes, err = found.Remotes(ctx)
	}
	switch {
	case err != nil:
		return repository.failure(Problem, err).remedy("Make `git status` work in this directory.")
	case !found.IsRepository():
		return repository.finding(Skipped, "this directory is in none, and only a push needs one")
	case found.Head(ctx) == "":
		return repository.finding(Warning, "%s has no commit yet", found.Top).remedy("Commit your files, since a private copy starts from HEAD.")
	case len(remotes) == 0:
		return repository.finding(OK, "%s, with no remote to push to", found.Top)
	}
	return repository.finding(OK, "%s", found.Top)
}

func checkRunsDir(env local.Env) Finding {
	const runs subject = "runs"
	dir, err := local.DefaultDir(env)
	if err != nil {
		return runs.failure(Problem, err)
	}
	if err := checkWritable(dir); err != nil {
		return runs.finding(Problem, "they cannot be kept in %s: %v", dir, err).remedy("Set XDG_STATE_HOME to a directory that you can write.")
	}
	return runs.finding(OK, "kept in %s", dir)
}

// checkWritable judges a directory that does not exist yet by the one in which it would be made.
func checkWritable(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir:
		return checkWritable(filepath.Dir(dir))
	case err != nil:
		return err
	case !info.IsDir():
		return unix.ENOTDIR
	}
	return unix.Access(dir, unix.W_OK|unix.X_OK)
}
