package mirror

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/snapshot/regular"
)

const maxSettingsFile = 4 << 20

// filesWithPaths are files in which tools store the absolute path of a project. Each has its own
// syntax, and so they cannot be rewritten.
var filesWithPaths = []string{"CMakeCache.txt", "build.ninja", "config.status", ".env", ".envrc"}

// Redirector makes the paths that are stored inside a folder lead to its copy.
type Redirector struct {
	// From is the folder and To its copy. Both are absolute, and have no links.
	From, To string
	// Others has the copies of further folders, by their originals.
	Others map[string]string
	// Keep, if set, says which regular files of the copy must not be rewritten.
	Keep func(path string) bool

	links, repositories, settings, venvs, imports []string
}

// Redirection is what a Redirector has done. Its paths are relative to the folder.
type Redirection struct {
	// Links has the links that were changed.
	Links map[string]Link
	// Files has the regular files in which ReplacePath has put the copy's path.
	Files map[string]bool
	// Remaining are files that still lead to the original.
	Remaining []string
}

// Link is a link's target in the original and in the copy.
type Link struct{ Original, Copy string }

// Note is told of each entry of the folder that is copied.
func (r *Redirector) Note(path string, entry fs.DirEntry) {
	switch name := entry.Name(); {
	case name == ".git":
		r.repositories = append(r.repositories, filepath.Dir(path))
	case entry.Type() == fs.ModeSymlink:
		r.links = append(r.links, path)
	case name == venvMark, name == condaMark:
		r.venvs = append(r.venvs, filepath.Dir(path))
	case slices.ContainsFunc(importFiles, func(pattern string) bool { return matches(pattern, name) }):
		r.imports = append(r.imports, path)
	case slices.Contains(filesWithPaths, name):
		r.settings = append(r.settings, path)
	}
}

// matches is for a pattern with at most one star. It is asked for every file, so filepath.Match is too slow.
func matches(pattern, name string) bool {
	prefix, suffix, hasStar := strings.Cut(pattern, "*")
	return name == pattern || hasStar && strings.HasSuffix(name, suffix) && strings.HasPrefix(name, prefix)
}

// Redirect changes the finished copy.
func (r *Redirector) Redirect() (Redirection, error) {
	done := Redirection{Links: map[string]Link{}, Files: map[string]bool{}}
	for _, path := range r.links {
		name := path[len(r.From)+1:]
		target, err := os.Readlink(filepath.Join(r.To, name))
		if err != nil {
			continue // It went while the folder was being copied.
		}
		end, direct := r.follow(filepath.Dir(path), target)
		if copied, inside := r.inCopy(end); inside && !direct {
			done.Links[name] = Link{Original: target, Copy: copied}
			if err := replaceLink(filepath.Join(r.To, name), copied); err != nil {
				return done, err
			}
		} else if !inside && filepath.IsAbs(target) && contains(end, r.From) {
			done.Remaining = append(done.Remaining, name)
		}
	}
	for _, path := range r.settings {
		if text, _, _ := regular.Read(path, maxSettingsFile); bytes.Contains(text, []byte(r.From)) {
			done.Remaining = append(done.Remaining, path[len(r.From)+1:])
		}
	}
	for _, top := range r.repositories {
		if err := r.redirectRepository(top); err != nil {
			return done, err
		}
	}
	err := r.redirectPython(&done)
	return done, err
}

// follow returns where a link in dir leads, and whether it gets there without leaving the folder.
// Links inside the folder are not followed, since each is redirected itself.
func (r *Redirector) follow(dir, target string) (end string, direct bool) {
	end, direct = dir, !filepath.IsAbs(target)
	if !direct {
		end = "/"
	}
	for part := range strings.SplitSeq(target, "/") {
		end = filepath.Join(end, part)
		if contains(r.From, end) {
			continue
		}
		direct = false
		if resolved, err := filepath.EvalSymlinks(end); err == nil {
			end = resolved
		}
	}
	return end, direct
}

// inCopy returns the counterpart of a path, if it has one.
func (r *Redirector) inCopy(path string) (string, bool) {
	for from, to := range r.Others {
		if contains(from, path) {
			return to + path[len(from):], true
		}
	}
	if contains(r.From, path) {
		return r.To + path[len(r.From):], true
	}
	return "", false
}

func contains(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

func replaceLink(path, target string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return os.Symlink(target, path)
}

// replaceFile does not write through a link, which could lead to the original.
func replaceFile(path, text string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
