package workspace

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// rule is a line of an ignore file, as a pattern for names from the workspace's root.
type rule struct {
	pattern        string
	keep, dirsOnly bool
}

// Files yields the files at or below a name, in order, without those that .gitignore, .ignore or
// .git/info/exclude leave out. It needs no git, and follows no links to directories.
func (p *Place) Files(ctx context.Context, start string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		info, err := p.Root.Stat(start)
		switch {
		case err != nil:
			yield("", err)
		case !info.IsDir():
			yield(start, nil)
		case !p.walk(ctx, start, p.rulesAbove(ctx, start), yield) || ctx.Err() == nil:
		default:
			yield("", ctx.Err())
		}
	}
}

// walk reports false once yield has.
func (p *Place) walk(ctx context.Context, dir string, rules []rule, yield func(string, error) bool) bool {
	rules = slices.Concat(rules, p.rulesIn(ctx, dir))
	entries, _ := fs.ReadDir(p.Root.FS(), dir) // One that cannot be read, such as lost+found, has nothing to show.
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case ctx.Err() != nil || entry.Name() == ".git" || ignored(rules, name, entry.IsDir()):
		case entry.IsDir():
			if !p.walk(ctx, name, rules, yield) {
				return false
			}
		case !yield(name, nil):
			return false
		}
	}
	return true
}

func (p *Place) rulesAbove(ctx context.Context, dir string) []rule {
	if dir == "." {
		return nil
	}
	return append(p.rulesAbove(ctx, path.Dir(dir)), p.rulesIn(ctx, path.Dir(dir))...)
}

func (p *Place) rulesIn(ctx context.Context, dir string) []rule {
	var rules []rule
	for _, file := range []string{".git/info/exclude", ".gitignore", ".ignore"} {
		for line, err := range p.Lines(ctx, path.Join(dir, file)) {
			if err == nil && strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
				rules = append(rules, parseRule(dir, line))
			}
		}
	}
	return rules
}

func parseRule(dir, line string) rule {
	var r rule
	line, r.keep = strings.CutPrefix(strings.TrimRight(line, " "), "!")
	line, r.dirsOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") {
		line += "/*" // What is inside, and not the directory itself.
	}
	r.pattern = path.Join(escape(dir, `\*?[]{}`), escape(strings.TrimPrefix(line, "/"), "{}"))
	return r
}

func escape(text, special string) string {
	for _, r := range special {
		text = strings.ReplaceAll(text, string(r), `\`+string(r))
	}
	return text
}

func ignored(rules []rule, name string, isDir bool) bool {
	for _, r := range slices.Backward(rules) {
		if (isDir || !r.dirsOnly) && doublestar.MatchUnvalidated(r.pattern, name) {
			return !r.keep
		}
	}
	return false
}
