// Package workspace is the directory that a step works in: its files, the facts about it, and
// the copies that keep a step apart from the others.
package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/proc"
)

const (
	// maxInMemory is the most of a file that is held in memory: all of it to edit, a line to read.
	maxInMemory = 16 << 20
	// sniffLength is how far into a file a NUL byte marks it as binary, as in git.
	sniffLength = 8000
	maxLinks    = 40
)

// Place is where a step works. Files are reached through Root, which no path or link can leave.
type Place struct {
	Root *os.Root
	// Env is the environment of the step's programs.
	Env proc.Env
	// Secrets are masked in the lines of a file, before a search sees them or a limit cuts them.
	Secrets *mask.Masker
	// IsPrivate, if set, is asked for the absolute path of each link or .env file that is to be opened.
	// It may be asked for others.
	IsPrivate func(path string) bool
	workdir   string
}

// Open opens a workspace, given its absolute path and the directory in it to work in.
func Open(dir, workdir string, env proc.Env) (*Place, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, failure.Newf(v1.ReasonSetupFailed, "opening the workspace: %w", err)
	}
	place := &Place{Root: root, Env: env, workdir: "."}
	if place.workdir, err = place.Resolve(workdir); err == nil {
		_, err = root.Stat(place.workdir + "/.")
	}
	if err != nil {
		return nil, errors.Join(failure.Newf(v1.ReasonSetupFailed, "workdir %q is not a directory of the workspace: %w", workdir, err), root.Close())
	}
	return place, nil
}

// Dir is the absolute path of the working directory.
func (p *Place) Dir() string { return filepath.Join(p.Root.Name(), p.workdir) }

// Resolve turns a path that is absolute, or relative to the working directory, into a name for Root.
func (p *Place) Resolve(path string) (string, error) { return p.resolveFrom(p.Dir(), path) }

// ResolveForWriting is Resolve, but refuses what is or leads into a .git: git runs the programs that
// are named there, which would give a shell to a role that has none.
func (p *Place) ResolveForWriting(path string) (string, error) {
	name, err := p.Resolve(path)
	if err != nil {
		return "", err
	}
	// Links are followed part by part, since the last may lead to a file that does not exist yet.
	reached, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		if strings.EqualFold(rest[0], ".git") {
			return "", fmt.Errorf("%s belongs to git, and this tool does not change it", path)
		}
		next := filepath.Join(reached, rest[0])
		if target, err := p.Root.Readlink(next); err != nil {
			reached, rest = next, rest[1:]
		} else if links == maxLinks {
			return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
		} else {
			links++
			rest = append(strings.Split(target, "/"), rest[1:]...)
		}
	}
	return name, nil
}

func (p *Place) resolveFrom(dir, path string) (string, error) {
	absolute := path
	if !filepath.IsAbs(path) {
		absolute = filepath.Join(dir, path)
	}
	name, err := filepath.Rel(p.Root.Name(), absolute)
	if err != nil || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s is outside the workspace, which is %s", path, p.Root.Name())
	}
	return name, nil
}

// Relative is the reverse of Resolve.
func (p *Place) Relative(name string) string {
	path, _ := filepath.Rel(p.workdir, name) // Both are local, so it cannot fail.
	return path
}

// open refuses all but regular files, and does not wait for the other end of a named pipe.
func (p *Place) open(name string, flag int) (*os.File, error) {
	if p.IsPrivate != nil && p.IsPrivate(filepath.Join(p.Root.Name(), name)) {
		return nil, fmt.Errorf("%s is an ignored .env file, which may hold the user's credentials and is not for this tool", name)
	}
	file, err := p.Root.OpenFile(name, flag|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, nil
}

// ReadFile returns a file's bytes as they are.
func (p *Place) ReadFile(name string) (string, error) {
	file, err := p.open(name, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxInMemory+1))
	if len(data) > maxInMemory {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxInMemory>>20)
	}
	return string(data), err
}

// Start returns a file's first bytes, or none if it cannot be read.
func (p *Place) Start(name string, length int64) []byte {
	file, err := p.open(name, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, length))
	return start
}

// WriteFile creates or overwrites a file, which keeps its mode.
func (p *Place) WriteFile(name, content string) error {
	file, err := p.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

// IsBinary tells a file that is no text, or is UTF-16, by its start.
func IsBinary(content string) bool {
	return strings.Contains(content[:min(len(content), sniffLength)], "\x00")
}
