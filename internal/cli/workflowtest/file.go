// Package workflowtest runs the cases of a test file: scripted runs of one workflow, each in a
// scratch directory, with expectations on what happened.
package workflowtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/scripted"
)

// Suffix ends the name of a test file.
const Suffix = ".test.yaml"

// File is a test file. Its paths are relative to it as written, and absolute once it is loaded.
type File struct {
	// Workflow is the file under test. Unset, it is the one beside this with the same stem.
	Workflow string   `json:"workflow"`
	Config   string   `json:"config"`
	Roles    []string `json:"roles"`
	// Workspace is a directory of which each case gets a copy.
	Workspace string `json:"workspace"`
	// Script serves the cases that have none.
	Script *source.Node `json:"script"`
	Cases  []Case       `json:"cases"`
}

// Case is one run.
type Case struct {
	Name   string                          `json:"name"`
	Input  string                          `json:"input"`
	Inputs map[string]apiextensionsv1.JSON `json:"inputs"`
	Budget *v1.Budget                      `json:"budget"`
	Event  *Event                          `json:"event"`
	// Script is the path of a script, or the script itself.
	Script *source.Node `json:"script"`
	// Files are written into the workspace first.
	Files     map[string]string `json:"files"`
	Decisions []Decision        `json:"decisions"`
	Expect    Expect            `json:"expect"`

	node   *source.Node
	script []byte
}

// NewCase makes a case that is in no file, and expects nothing.
func NewCase(script []byte) (*Case, diag.List) {
	_, problems := scripted.Parse(script)
	for i := range problems {
		problems[i].File = "script"
	}
	return &Case{script: script}, problems
}

// Decision answers one wait.
type Decision struct {
	// Step is the name or the path of the step that waits. Unset, it is the next wait.
	Step    string            `json:"step"`
	Action  v1.DecisionAction `json:"action"`
	Message string            `json:"message"`
	Budget  *v1.Limit         `json:"budget"`
}

// Load reads a test file, and the scripts that it names. The file is nil if there are errors.
func Load(path string) (*File, diag.List) {
	f := &File{}
	root, problems := source.DecodeFile(path, f)
	if root == nil {
		return nil, problems
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, append(problems, root.Problem(err.Error(), ""))
	}
	f.Workflow = cmp.Or(f.Workflow, sibling(path))
	if f.Workflow == "" {
		problems = append(problems, root.Problem("no workflow of the same name is beside this file", "name it with workflow: FILE"))
	}
	if len(f.Cases) == 0 {
		problems = append(problems, root.Problem("the file has no cases", ""))
	}
	f.Workflow, f.Config, f.Workspace = within(dir, f.Workflow), within(dir, f.Config), within(dir, f.Workspace)
	for i := range f.Roles {
		f.Roles[i] = within(dir, f.Roles[i])
	}
	shared, more := readScript(dir, f.Script)
	problems = append(problems, more...)
	for i := range f.Cases {
		c := &f.Cases[i]
		c.node, c.script, c.Name = root.At(fmt.Sprintf("cases[%d]", i)), shared, cmp.Or(c.Name, fmt.Sprintf("case %d", i+1))
		if c.Script != nil {
			c.script, more = readScript(dir, c.Script)
			problems = append(problems, more...)
		}
		problems = append(problems, c.node.Locate(c.validate())...)
	}
	if problems.HasErrors() {
		return nil, problems
	}
	return f, problems
}

func within(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func sibling(path string) string {
	for _, extension := range []string{".yaml", ".yml", ".json", ".toml", ".md"} {
		candidate := strings.TrimSuffix(path, Suffix) + extension
		if _, err := os.Stat(candidate); err == nil {
			return filepath.Base(candidate)
		}
	}
	return ""
}

// readScript gives the text of a script that is named or written in place.
func readScript(dir string, node *source.Node) ([]byte, diag.List) {
	if node == nil {
		return nil, nil
	}
	if node.Kind == source.String {
		file, problems := source.Read(within(dir, node.Text))
		if file == nil {
			return nil, problems
		}
		_, problems = scripted.Parse([]byte(file.Text))
		for i := range problems {
			problems[i].File = file.Path
		}
		return []byte(file.Text), problems
	}
	var text json.RawMessage
	if problems := (source.Decoder{}).Decode(node, &text); len(problems) > 0 {
		return nil, problems
	}
	_, problems := scripted.Parse(text)
	for i, problem := range problems {
		problems[i] = node.Problem("in this script: "+problem.Message, problem.Hint)
	}
	return text, problems
}

func (c *Case) validate() (problems diag.List) {
	for i, decision := range c.Decisions {
		switch decision.Action {
		case v1.ActionApprove, v1.ActionReject, v1.ActionAnswer, v1.ActionRaiseBudget:
		default:
			problems = append(problems, diag.Problem{
				Field: fmt.Sprintf("decisions[%d].action", i), Message: "the action must be Approve, Reject, Answer or RaiseBudget",
			})
		}
	}
	problems = append(problems, c.Event.validate()...)
	for name := range c.Files {
		if !filepath.IsLocal(name) {
			problems = append(problems, diag.Problem{Field: "files", Message: fmt.Sprintf("the file %q is outside the workspace", name)})
		}
	}
	return problems
}
