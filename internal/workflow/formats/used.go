package formats

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// maxUsedFiles also ends a walk through links that lead in a circle.
const maxUsedFiles = 64

// addUsedFiles puts into Spec.Workflows each file that the document uses, directly or through
// another. One that cannot be read is left for the compiler to report.
func (d *Document) addUsedFiles() (problems diag.List) {
	pending := usedFiles("", d.Spec)
	for seen := map[string]bool{}; len(pending) > 0; pending = pending[1:] {
		key := pending[0]
		if _, held := d.Spec.Workflows[key]; held || seen[key] {
			continue
		}
		if seen[key] = true; len(seen) > maxUsedFiles {
			return append(problems, d.origin.Problem(fmt.Sprintf("the workflow uses more than the limit of %d files", maxUsedFiles), ""))
		}
		f, _ := d.readUsed(key)
		if f == nil {
			continue
		}
		used, more := LoadText(f, d.optionsOfUsed())
		problems = append(problems, more...)
		if used != nil {
			d.hold(key, used)
			pending = append(pending, usedFiles(key, used.Spec)...)
		}
	}
	return problems
}

// usedFiles lists the keys of the files that a workflow uses and does not hold itself.
func usedFiles(from string, spec v1.WorkflowSpec) (keys []string) {
	for _, step := range foreign.AllSteps(spec.Steps, spec.Finally) {
		if _, held := spec.Workflows[compile.FileKey("", step.Uses)]; compile.IsFile(step.Uses) && !held {
			keys = append(keys, compile.FileKey(from, step.Uses))
		}
	}
	return keys
}

func (d *Document) readUsed(key string) (*source.File, error) {
	path := filepath.Join(filepath.Dir(d.Path), key)
	if !foreign.IsFile(path) {
		return nil, fmt.Errorf("there is no file %s", path)
	}
	f, problems := source.Read(path)
	if f == nil {
		return nil, errors.New(problems[0].Message)
	}
	return f, nil
}

// optionsOfUsed leave out the profile, which is for the file that the user names.
func (d *Document) optionsOfUsed() Options {
	options := d.options
	options.Profile = ""
	return options
}

// hold adds a used file with the roles of the configuration that it names, which a cluster would lack.
func (d *Document) hold(key string, used *Document) {
	w := &foreign.Workflow{Spec: used.Spec, Origin: used.origin}
	for _, name := range w.MissingRoles() {
		if d.options.Roles == nil {
			break
		}
		if role, found := d.options.Roles(name); found {
			w.AddRole(name, role, nil)
		}
	}
	raw, _ := json.Marshal(compile.AsUsed(w.Spec)) // It has been decoded from the same types.
	if d.Spec.Workflows == nil {
		d.Spec.Workflows = map[string]apiextensionsv1.JSON{}
	}
	d.Spec.Workflows[key] = apiextensionsv1.JSON{Raw: raw}
	d.origin = d.origin.With("workflows", d.origin.At("workflows").With(key, w.Origin))
	d.ClusterWarnings = append(d.ClusterWarnings, used.ClusterWarnings...)
}

// RolesMissingInUsed lists the roles that the workflows in Spec.Workflows name and do not have inline.
func (d *Document) RolesMissingInUsed() (names []string) {
	for pending := slices.Collect(maps.Values(d.Spec.Workflows)); len(pending) > 0; pending = pending[1:] {
		var w foreign.Workflow
		if json.Unmarshal(pending[0].Raw, &w.Spec) == nil { // The compiler reports any other.
			names = append(names, w.MissingRoles()...)
			pending = slices.AppendSeq(pending, maps.Values(w.Spec.Workflows))
		}
	}
	return names
}

// Used finds a workflow that a step names and the document does not hold: NAME.yaml beside the
// file, or else one that List has. It fits compile.Options.Workflows.
func (d *Document) Used(name string) (v1.WorkflowSpec, error) {
	if compile.IsFile(name) {
		if _, err := d.readUsed(name); err != nil {
			return v1.WorkflowSpec{}, err
		}
		return v1.WorkflowSpec{}, errors.New("that file holds no workflow that can be used here")
	}
	path := foreign.FindFile([]string{filepath.Dir(d.Path)}, name+".yaml")
	if path == "" {
		listed := List(d.options.Dir, d.options)
		i := slices.IndexFunc(listed, func(entry Entry) bool { return entry.Name == name })
		if i < 0 {
			return v1.WorkflowSpec{}, compile.ErrUnchecked
		}
		path = listed[i].Path
	}
	used, problems := Load(path, d.optionsOfUsed())
	if used == nil || problems.HasErrors() {
		return v1.WorkflowSpec{}, fmt.Errorf("its file has errors:\n%s", problems)
	}
	d.origin = d.origin.With(compile.NamedField(name), used.origin)
	return used.Spec, nil
}
