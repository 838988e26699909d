package workspace

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/agent/credential"
	"baton.dev/baton/internal/snapshot/ignore"
)

// ruleFiles hold the rules of what is ignored in a folder. Later ones take precedence.
var ruleFiles = []string{".git/info/exclude", ".gitignore", ".ignore"}

// File is one that a walk has come to.
type File struct {
	// Name is the file's name for Root.
	Name string
	// folder is open while the walk is at the file, if that is a regular one. Root would open every
	// folder above the file again, which takes longer than to search it.
	folder *os.File
}

// Files yields the files at or below a name, in order, without those that .gitignore, .ignore or
// .git/info/exclude leave out. It needs no git, and follows no links to directories.
func (p *Place) Files(ctx context.Context, start string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		if info, err := p.Root.Stat(start); err != nil || !info.IsDir() {
			yield(File{Name: start}, err)
			return
		}
		top, err := p.Root.OpenFile(start, os.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			return // As with a folder below.
		}
		defer top.Close()
		if (walker{p, yield}).walk(ctx, top, ".", start, p.rulesAbove(start)) && ctx.Err() != nil {
			yield(File{}, ctx.Err())
		}
	}
}

type walker struct {
	*Place
	yield func(File, error) bool
}

// walk goes through dir, which is called base in its parent. It reports false once yield has.
func (w walker) walk(ctx context.Context, parent *os.File, base, dir string, rules ignore.Rules) bool {
	opened, err := openIn(parent, base, unix.O_DIRECTORY)
	if err != nil {
		return true // One that cannot be read, such as lost+found, has nothing to show.
	}
	folder := os.NewFile(uintptr(opened), filepath.Join(w.Root.Name(), dir)) //nolint:gosec // It is not negative.
	defer folder.Close()
	entries, _ := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, file := range ruleFiles {
		first, _, _ := strings.Cut(file, "/")
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), first) }) {
			rules = w.withRules(rules, dir, file)
		}
	}
	for _, entry := range entries {
		file := File{Name: path.Join(dir, entry.Name())}
		if entry.Type().IsRegular() {
			file.folder = folder
		}
		switch {
		case ctx.Err() != nil || entry.Name() == ".git" || rules.Match(file.Name, entry.IsDir()):
		case entry.IsDir():
			if !w.walk(ctx, folder, entry.Name(), file.Name, rules) {
				return false
			}
		case !w.yield(file, nil):
			return false
		}
	}
	return true
}

func (p *Place) rulesAbove(dir string) (rules ignore.Rules) {
	if dir != "." {
		rules = p.rulesAbove(path.Dir(dir))
		for _, file := range ruleFiles {
			rules = p.withRules(rules, path.Dir(dir), file)
		}
	}
	return rules
}

func (p *Place) withRules(rules ignore.Rules, dir, file string) ignore.Rules {
	if text, err := p.ReadFile(path.Join(dir, file)); err == nil {
		return rules.With(dir, text)
	}
	return rules
}

// openFile leaves to Root the files that may be private, and the links.
func (p *Place) openFile(file File) (io.ReadCloser, error) {
	if file.folder == nil || credential.IsEnvFile(file.Name) {
		return p.open(file.Name, os.O_RDONLY)
	}
	return openIn(file.folder, path.Base(file.Name), unix.O_NONBLOCK|unix.O_NOCTTY)
}
