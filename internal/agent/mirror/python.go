package mirror

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"baton.dev/baton/internal/snapshot/regular"
)

// Python finds a virtual environment and an editable install by absolute paths. Left as they are,
// they would have a copy's tests run the original's code.

const (
	// venvMark or condaMark is at the top of an environment, beside the folder of its scripts.
	venvMark, condaMark, venvScripts = "pyvenv.cfg", "conda-meta", "bin"
	// maxInterpreterLine is how much of a script's first line Linux reads.
	maxInterpreterLine = 255
)

var (
	// importFiles are how an editable install leads to its code.
	importFiles = []string{"*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py"}
	// searchVariables are lists of folders, and choose the environment that a command uses.
	searchVariables = []string{"PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"}
)

// Variables returns those of an activated environment that lead into the folder, changed to lead
// into its finished copy, as NAME=VALUE.
func (r *Redirector) Variables(getenv func(string) string) (changed []string) {
	for _, name := range searchVariables {
		dirs := filepath.SplitList(getenv(name))
		for i, dir := range dirs {
			if resolved, err := filepath.EvalSymlinks(dir); err == nil && r.copiedFolder(resolved) != "" {
				dirs[i], _ = r.inCopy(resolved)
			}
		}
		if value := strings.Join(dirs, string(filepath.ListSeparator)); value != getenv(name) {
			changed = append(changed, name+"="+value)
		}
	}
	return changed
}

func (r *Redirector) redirectPython(done *Redirection) error {
	files := slices.Clone(r.imports)
	for _, venv := range r.venvs {
		dir := filepath.Join(venv, venvScripts)
		scripts, _ := os.ReadDir(r.copiedFolder(dir)) // It need not have any.
		for _, script := range scripts {
			if script.Type().IsRegular() {
				files = append(files, filepath.Join(dir, script.Name()))
			}
		}
	}
	for _, path := range files {
		name := path[len(r.From)+1:]
		copied := filepath.Join(r.To, name)
		text, info, _ := regular.ReadString(copied, maxSettingsFile) // A larger one is a program, or a model's weights.
		changed := ReplacePath(text, r.From, r.To)
		if changed == text || strings.Contains(text, "\x00") {
			continue
		}
		if !r.worksInScript(changed) || r.Keep != nil && r.Keep(copied) {
			done.Remaining = append(done.Remaining, name)
			continue
		}
		if err := replaceFile(copied, changed); err != nil {
			return err
		}
		if err := os.Chmod(copied, info.Mode().Perm()); err != nil {
			return err
		}
		done.Files[name] = true
	}
	return nil
}

// worksInScript reports whether the copy's path needs no more quoting than the original's, and fits where it stands.
func (r *Redirector) worksInScript(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	needsQuotes := func(c rune) bool { return !isPlain(c) && !strings.ContainsRune(r.From, c) }
	return !strings.ContainsFunc(r.To, needsQuotes) && (!strings.HasPrefix(first, "#!") || len(first) <= maxInterpreterLine)
}

func isPlain(c rune) bool {
	return c > unicode.MaxASCII || unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune("/._-+@", c)
}

// ReplacePath replaces a folder in the paths of a text that begin with it.
func ReplacePath(text, from, to string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, from)
		if out.WriteString(before); !found {
			return out.String()
		}
		begins := out.Len() == 0 || !isPlain(rune(out.String()[out.Len()-1]))
		if ends := after == "" || strings.ContainsAny(after[:1], "/'\":\r\n"); begins && ends {
			out.WriteString(to)
		} else {
			out.WriteString(from)
		}
		text = after
	}
}
