package foreign

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
)

const skillFile = "SKILL.md"

// AddSkills puts inline each skill that steps and roles name and that is a folder in one of dirs.
func (w *Workflow) AddSkills(dirs []string) (problems diag.List) {
	room := source.MaxSize
	for _, name := range w.MissingSkills() {
		path := FindFile(dirs, name+"/"+skillFile)
		if path == "" {
			continue
		}
		f, unreadable := source.Read(path)
		problems = append(problems, unreadable...)
		if f == nil {
			continue
		}
		skill, more := readSkill(f, &room)
		problems = append(problems, more...)
		if more.HasErrors() {
			break
		}
		if w.Spec.Skills == nil {
			w.Spec.Skills = map[string]v1.Skill{}
		}
		w.Spec.Skills[name] = skill
		w.addOrigin("skills", name, &source.Node{File: f, Line: 1})
	}
	return problems
}

// MissingSkills lists the skills that are named but not inline.
func (w *Workflow) MissingSkills() []string {
	var named [][]string
	for _, step := range AllSteps(w.Spec.Steps, w.Spec.Finally) {
		named = append(named, step.Skills)
	}
	for _, name := range slices.Sorted(maps.Keys(w.Spec.Roles)) {
		named = append(named, w.Spec.Roles[name].Skills)
	}
	return slices.DeleteFunc(Distinct(named...), func(name string) bool {
		_, inline := w.Spec.Skills[name]
		return inline
	})
}

// readSkill reads a skill's folder, and takes its size from room.
func readSkill(f *source.File, room *int) (v1.Skill, diag.List) {
	_, body := source.Frontmatter(f)
	skill := v1.Skill{Description: skillDescription(f), Instructions: strings.TrimSpace(f.From(body))}
	*room -= len(f.Text)
	var problems diag.List
	folder := filepath.Dir(f.Path)
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case *room < 0:
			return fs.SkipAll
		case err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case err == nil && (!entry.Type().IsRegular() || name == skillFile || strings.HasPrefix(entry.Name(), ".")):
			return nil
		}
		other, unreadable := source.Read(filepath.Join(folder, name))
		if other == nil {
			problems = source.Add(problems, diag.Problem{Warning: true, File: unreadable[0].File, Message: "left out of its skill: " + unreadable[0].Message})
			return nil
		}
		if skill.Files == nil {
			skill.Files = map[string]string{}
		}
		skill.Files[name] = other.Text
		*room -= len(name) + len(other.Text)
		return nil
	})
	if *room < 0 {
		problems = append(problems, f.Problem(0, "with this one, the workflow's skills are larger than the limit of 1 MiB", ""))
	}
	return skill, problems
}

// skillDescription reads YAML frontmatter. Many skills have an unquoted ": " in the description,
// which is not YAML, and then the line is taken as it is.
func skillDescription(f *source.File) string {
	header, end := source.Frontmatter(f)
	if end > 1 {
		text, _ := source.FromBytes(f.Path, []byte(strings.TrimSuffix(f.Text, f.From(end-1))))
		if parsed, _ := source.ParseOneYAML(text); parsed != nil {
			header = parsed
		}
	}
	return strings.TrimSpace(header.Get("description").Value())
}
