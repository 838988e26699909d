package client

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/program"
)

// Workflow is a file that has been read or, without a Path, a spec from elsewhere. It may still
// have errors, which Compile reports.
type Workflow struct {
	*formats.Document
	// Config is the user's file of providers, roles and quotas. It may be nil.
	Config *formats.Config
	// problems were found in reading the file.
	problems diag.List
}

// LoadWorkflow reads a file of any format.
func LoadWorkflow(path string, options formats.Options, config *formats.Config) (*Workflow, error) {
	document, problems := formats.Load(path, options)
	if document == nil {
		return nil, &InvalidError{problems}
	}
	return &Workflow{Document: document, Config: config, problems: problems}, nil
}

// Compile gives all the problems of the file at once. The program is nil if any is an error.
func (w *Workflow) Compile(options compile.Options) (*program.Program, diag.List) {
	if options.Roles == nil {
		options.Roles = w.Config.Role
	}
	if options.Workflows == nil && w.Path != "" {
		options.Workflows = w.Used
	}
	return w.place(compile.Workflow(w.Name, w.Spec, options))
}

// place gives the compiler's problems their lines, and adds those of reading the file.
func (w *Workflow) place(p *program.Program, problems diag.List) (*program.Program, diag.List) {
	if w.Path != "" {
		problems = slices.Concat(w.problems, w.Locate(problems))
	}
	if problems.HasErrors() {
		return nil, problems
	}
	return p, problems
}

// ClusterOptions check a workflow as a cluster would. A role that is not known here is accepted,
// since it may be an AgentRole there, and the Workflows that steps name are left to the operator.
func (w *Workflow) ClusterOptions() compile.Options {
	return compile.Options{Cluster: true, Roles: func(name string) (v1.AgentRoleSpec, bool) {
		if role, found := w.Config.Role(name); found {
			return role, true
		}
		_, builtin := compile.BuiltinRole(name)
		return v1.AgentRoleSpec{}, !builtin
	}, Workflows: func(name string) (v1.WorkflowSpec, error) {
		if compile.IsFile(name) && w.Path != "" {
			return w.Used(name)
		}
		return v1.WorkflowSpec{}, compile.ErrUnchecked
	}}
}

// InlineRoles copies the roles that a program uses from Config into the workflow, so that a cluster
// has them. It warns of what a cluster would lack or read differently.
func (w *Workflow) InlineRoles(p *program.Program) (warnings diag.List) {
	warnings = slices.Clone(w.ClusterWarnings)
	missing := w.RolesMissingInUsed()
	for _, step := range p.Steps {
		name := step.RoleName
		if _, inline := w.Spec.Roles[name]; name == "" || inline || step.Caller() != nil {
			continue
		}
		if role, found := w.Config.Role(name); found {
			if w.Spec.Roles == nil {
				w.Spec.Roles = map[string]v1.AgentRoleSpec{}
			}
			w.Spec.Roles[name] = role
		} else {
			missing = append(missing, name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(missing))) {
		if _, builtin := compile.BuiltinRole(name); !builtin {
			warnings = append(warnings, diag.Problem{
				Warning: true, Message: fmt.Sprintf("the role %q is not in the file, so the cluster must have an AgentRole of that name", name),
			})
		}
	}
	return warnings
}

// LocalSetup completes a Setup for this workflow, so that it means the same from any directory.
func (w *Workflow) LocalSetup(setup local.Setup) (local.Setup, error) {
	if len(w.Providers) > 0 {
		setup.Workflow = w.Path
	}
	here, err := os.Getwd()
	if err != nil {
		return setup, err
	}
	setup.Dir = cmp.Or(setup.Dir, here)
	for _, path := range []*string{&setup.Config, &setup.Workflow, &setup.Script} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(here, *path)
		}
	}
	return setup, nil
}
