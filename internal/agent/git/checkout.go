package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// baseFile holds the commit of the base branch, in the clone of a fork's pull request.
const baseFile = ".git/baton-base"

// agentFolders are where coding agents look for a project's settings and skills, at any depth.
var agentFolders = []string{".agents", ".claude", ".codex"}

// resolveCommit is resolve for the commit of an event. It takes no other, unless it may take the latest.
func resolveCommit(ctx context.Context, r Runner, branch string, wanted protocol.Checkout) ([]string, error) {
	if tip := "refs/remotes/origin/" + branch; wanted.Latest && r.commit(ctx, tip) != "" {
		return []string{"-B", branch, tip}, nil
	}
	var failed error
	// After a forced push, a forge may still give the commit for its id.
	for _, ref := range []string{wanted.From, wanted.Commit} {
		if ref != "" && r.commit(ctx, wanted.Commit) != wanted.Commit {
			failed = r.Run(ctx, "fetch", "--quiet", "--no-tags", "--", "origin", ref)
		}
	}
	switch {
	case r.commit(ctx, wanted.Commit) != wanted.Commit:
		const missing = "the run is for the commit %.12s, which cannot be fetched, as after a forced push, and it takes no other"
		return nil, fmt.Errorf(missing+": %w", wanted.Commit, cmp.Or(failed, os.ErrNotExist))
	case branch == "":
		return []string{"--detach", wanted.Commit}, nil
	}
	return []string{"-B", branch, wanted.Commit}, nil
}

// AdoptBase notes the commit of the base branch in a fresh clone, and gives the folders of coding
// agents the files that they have there. It returns the names of those that it has changed.
func AdoptBase(ctx context.Context, r Runner, branch string) (changed []string, err error) {
	base := r.commit(ctx, "refs/remotes/origin/"+branch)
	if base == "" {
		return nil, fmt.Errorf("the repository has no branch %q, which is the base of the pull request", branch)
	}
	if err := os.WriteFile(filepath.Join(r.Dir, baseFile), []byte(base), 0o666); err != nil { //nolint:gosec // Steps of other users read it.
		return nil, err
	}
	// What the fork has added goes first, since it may be a link in the place of a folder.
	for _, kinds := range []string{"A", "a"} {
		names, err := r.Names(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter="+kinds, base, "HEAD")
		if names = filter(names, isForAgents); err == nil && len(names) > 0 {
			_, err = r.With("GIT_LITERAL_PATHSPECS=1").Feed(ctx, strings.Join(names, "\x00"),
				"restore", "--source="+base, "--pathspec-from-file=-", "--pathspec-file-nul")
		}
		if err != nil {
			return nil, err
		}
		changed = append(changed, names...)
	}
	return changed, nil
}

func isForAgents(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(agentFolders, strings.ToLower(part)) })
}

// Base returns the commit that AdoptBase has noted in a workspace, or nothing.
func Base(workspace string) object.ID {
	file, _, err := regular.Open(filepath.Join(workspace, baseFile))
	if err != nil {
		return ""
	}
	defer file.Close()
	var id string
	_, _ = fmt.Fscanf(file, "%64s", &id) // Without one, it is empty.
	return object.ID(id)
}
