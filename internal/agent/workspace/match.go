package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"baton.dev/baton/internal/protocol"
)

// ErrTooManyFiles says that Match has stopped at its limit.
var ErrTooManyFiles = errors.New("too many files match")

// Matches are what some patterns stand for.
type Matches struct {
	// Paths are sorted, and relative to the working directory. One may be a link, or unreadable.
	Paths []string
	// Unmatched are the patterns that stand for no file.
	Unmatched []string
}

// Match finds the files that patterns name, ignored or not. A folder stands for all below it, and a
// pattern that starts with "!" takes files out. No wildcard follows a link to a folder, and nothing of
// git's or of the snapshots' matches.
func (p *Place) Match(ctx context.Context, patterns []string, limit int) (matches Matches, err error) {
	files, err := fs.Sub(p.Root.FS(), p.workdir)
	m := matcher{files: files, limit: limit, found: map[string]bool{}}
	for _, pattern := range patterns {
		if excluded, isExclusion := strings.CutPrefix(pattern, "!"); isExclusion {
			m.excluded = append(m.excluded, path.Clean(excluded))
		}
	}
	for _, pattern := range patterns {
		if err != nil || strings.HasPrefix(pattern, "!") {
			continue
		}
		before := m.hits
		if err = m.include(ctx, path.Clean(pattern)); m.hits == before {
			matches.Unmatched = append(matches.Unmatched, pattern)
		}
	}
	matches.Paths = slices.Sorted(maps.Keys(m.found))
	return matches, err
}

type matcher struct {
	files    fs.FS
	excluded []string
	limit    int
	found    map[string]bool
	hits     int
}

func (m *matcher) include(ctx context.Context, pattern string) error {
	visit := func(name string, entry fs.DirEntry, err error) error {
		isDir := err == nil && entry.IsDir()
		switch out := m.isExcluded(name); {
		case ctx.Err() != nil:
			return ctx.Err()
		case out && isDir:
			return fs.SkipDir
		case out || isDir:
			return nil
		case !m.found[name] && len(m.found) == m.limit:
			return ErrTooManyFiles
		}
		m.found[name] = true
		m.hits++
		return nil
	}
	// A folder is walked whole, so the ones below it need not match again.
	for strings.HasSuffix(pattern, "/**") {
		pattern = strings.TrimSuffix(pattern, "/**")
	}
	if pattern == "**" || pattern == "." {
		return fs.WalkDir(m.files, ".", visit)
	}
	return doublestar.GlobWalk(m.files, pattern, func(name string, entry fs.DirEntry) error {
		if info, err := fs.Stat(m.files, name); err == nil && info.IsDir() {
			return fs.WalkDir(m.files, name, visit)
		}
		return visit(name, entry, nil)
	}, doublestar.WithNoFollow())
}

func (m *matcher) isExcluded(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }
		if strings.EqualFold(path.Base(name), ".git") || name == protocol.StoresDir || slices.ContainsFunc(m.excluded, matches) {
			return true
		}
	}
	return false
}

// OpenMatch opens one of Matches.Paths, if that is a regular file inside the workspace.
func (p *Place) OpenMatch(match string) (*os.File, error) {
	return p.open(path.Join(p.workdir, match), os.O_RDONLY)
}
