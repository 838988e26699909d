package workspace

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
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
		// A folder that cannot be read, such as lost+found, has nothing to show.
		top, err := p.openFolder(start)
		if err == nil && (walker{p, yield}).walk(ctx, top, start, p.rulesAbove(start)) && ctx.Err() != nil {
			yield(File{}, ctx.Err())
		}
	}
}

// List returns a folder's entries, in order.
func (p *Place) List(dir string) ([]fs.DirEntry, error) {
	folder, err := p.openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return sortedEntries(folder)
}

// openFolder opens a folder anew, since one from Root makes a system call for each entry that it lists.
func (p *Place) openFolder(dir string) (*os.File, error) {
	inRoot, err := p.Root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer inRoot.Close()
	return folderIn(inRoot, ".")
}

func sortedEntries(folder *os.File) ([]fs.DirEntry, error) {
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

type walker struct {
	*Place
	yield func(File, error) bool
}

// walk goes through a folder, whose name for Root is dir, and closes it. It reports false once yield has.
func (w walker) walk(ctx context.Context, folder *os.File, dir string, rules ignore.Rules) bool {
	defer folder.Close()
	entries, _ := sortedEntries(folder)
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
			if below, err := folderIn(folder, entry.Name()); err == nil && !w.walk(ctx, below, file.Name, rules) {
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
