package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
)

const (
	// cloneDir is where a clone is made, on the workspace's own volume.
	cloneDir = ".baton-clone"
	// cloneMark starts the exclude file of a repository that Clone made.
	cloneMark   = "# Baton cloned this repository, and clones it afresh for each run.\n"
	excludeFile = ".git/info/exclude"
)

// ErrExistingCheckout says that the workspace already holds somebody's checkout of the repository.
var ErrExistingCheckout = errors.New("the workspace holds a checkout of this repository that Baton did not make, and it is used as it is")

// Clone fills the runner's directory from a remote. It replaces an earlier clone, whose settings
// it never reads, and tells saved where that clone's work has been put. Ignored files stay. So does
// whatever else was there first, which is excluded from commits.
func Clone(ctx context.Context, r Runner, source protocol.Clone, saved func(dir string)) error {
	remote := source.URL
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(cloneDir); err != nil {
		return err
	}
	exclude, preexisting, err := inspectWorkspace(ctx, r, root, remote)
	if err != nil {
		return err
	}
	defer func() { _ = root.RemoveAll(cloneDir) }() // The next clone would remove it too.
	if err := r.With("GIT_DEFAULT_REF_FORMAT=files").Run(ctx, "clone", "--quiet", "--no-checkout", "--template=", "--", remote, cloneDir); err != nil {
		return err
	}
	fresh := r.In(filepath.Join(r.Dir, cloneDir))
	checkout, err := resolve(ctx, fresh, source)
	if err != nil {
		return err
	}
	if checkout != nil {
		if err := refuseOverwriting(ctx, fresh, checkout[len(checkout)-1], preexisting); err != nil {
			return err
		}
	}
	earlier := &backup{root: root}
	defer func() {
		if earlier.dir != "" {
			saved(earlier.dir)
		}
	}()
	if err := earlier.saveClone(ctx, r); err != nil {
		return fmt.Errorf("setting an earlier run's work aside: %w", err)
	}
	if err := installGitDir(root, exclude); err != nil {
		return err
	}
	return fill(ctx, r, checkout, earlier)
}

// fill makes the workspace's files those of a checkout.
func fill(ctx context.Context, r Runner, checkout []string, earlier *backup) error {
	if checkout != nil {
		if err := r.Run(ctx, slices.Concat([]string{"checkout", "--quiet", "--force"}, checkout, []string{"--"})...); err != nil {
			return err
		}
	}
	// These are files that only the earlier clone ignored.
	if err := earlier.moveUntracked(ctx, r); err != nil {
		return err
	}
	if err := r.Run(ctx, "clean", "-ffdq", "--exclude=/"+cloneDir, "--exclude=/"+earlierDir); err != nil {
		return err
	}
	return earlier.root.WriteFile(startFile, []byte(r.commit(ctx, "HEAD")), 0o666)
}

// inspectWorkspace returns the exclude file for the new clone, and the files that no clone put there.
func inspectWorkspace(ctx context.Context, r Runner, root *os.Root, remote string) (exclude string, preexisting []string, err error) {
	if earlier, _ := root.ReadFile(excludeFile); strings.HasPrefix(string(earlier), cloneMark) {
		return string(earlier), nil, nil
	}
	if _, err := root.Lstat(".git"); err == nil {
		if origin, _ := r.Line(ctx, "config", "--file", ".git/config", "remote.origin.url"); origin == remote {
			return "", nil, ErrExistingCheckout
		}
		return "", nil, fmt.Errorf("the workspace already holds a repository whose origin is not %s", remote)
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	lines := strings.Builder{}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, entry := range entries {
		preexisting = append(preexisting, entry.Name())
		fmt.Fprintf(&lines, "/%s\n", literal.Replace(entry.Name()))
	}
	return cloneMark + "/" + earlierDir + "\n" + lines.String(), preexisting, err
}

// resolve returns the arguments that check a ref out, with its commit last. An empty repository has none.
func resolve(ctx context.Context, r Runner, source protocol.Clone) ([]string, error) {
	ref := source.Ref
	if source.Checkout.Commit != "" {
		return resolveCommit(ctx, r, ref, source.Checkout)
	}
	initial, _ := r.Line(ctx, "symbolic-ref", "--short", "HEAD")
	branch := cmp.Or(ref, initial)
	if tip := "refs/remotes/origin/" + branch; r.commit(ctx, tip) != "" && branch != "HEAD" {
		return []string{"-B", branch, tip}, nil
	}
	if commit := r.commit(ctx, cmp.Or(ref, "HEAD")); commit != "" {
		return []string{"--detach", commit}, nil
	}
	if ref == "" {
		return nil, nil
	}
	// A clone brings no such ref as refs/pull/1/head.
	if err := r.Run(ctx, "fetch", "--quiet", "--", "origin", ref); err != nil {
		return nil, fmt.Errorf("the repository has no branch, tag or commit %q: %w", ref, err)
	}
	return []string{"--detach", r.commit(ctx, "FETCH_HEAD")}, nil
}

// commit returns the id of the commit that a name leads to, or nothing.
func (r Runner) commit(ctx context.Context, name string) string {
	id, _ := r.Line(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	return id
}

func refuseOverwriting(ctx context.Context, r Runner, commit string, preexisting []string) error {
	names, err := r.Names(ctx, "ls-tree", "-z", "--name-only", commit)
	for _, name := range names {
		if slices.Contains(preexisting, name) {
			return fmt.Errorf("the workspace already holds %q, which the clone would overwrite", name)
		}
	}
	return err
}

// installGitDir moves the new git directory into the workspace, in place of any earlier one.
func installGitDir(root *os.Root, exclude string) error {
	file := filepath.Join(cloneDir, excludeFile)
	// Without a template git makes no folder for hooks, which many set-up scripts copy theirs into.
	hooks := filepath.Join(cloneDir, ".git/hooks")
	if err := errors.Join(root.Mkdir(hooks, 0o777), root.MkdirAll(filepath.Dir(file), 0o777), root.WriteFile(file, []byte(exclude), 0o666)); err != nil {
		return err
	}
	// It names the address that was fetched from, which may be a relay's.
	if err := root.RemoveAll(cloneDir + "/.git/FETCH_HEAD"); err != nil {
		return err
	}
	if err := root.Rename(".git", cloneDir+"/earlier"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.Rename(cloneDir+"/.git", ".git")
}
