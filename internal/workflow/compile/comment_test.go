package compile_test

import (
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
)

func commentOn(t *testing.T, event *v1.Event, body, lines string) (*protocol.Comment, error) {
	t.Helper()
	spec := v1.WorkflowSpec{Steps: []v1.Step{{Name: "s", Comment: &v1.Comment{Body: body, Lines: lines}}}}
	assignment, err := assignmentOf(compileSpec(t, spec, forEvent(event)), "s")
	return assignment.Comment, err
}

func TestFaultsOfAComment(t *testing.T) {
	for fields, want := range map[string]string{
		"comment: {}":                         "comment.body",
		"comment: {body: '{{DATE}}'}":         "no agent reads the workspace",
		"comment: {body: x, lines: input}":    "must give list",
		"comment: {body: x}, run: ls":         "has comment and run",
		"comment: {body: x}, pod: {image: i}": "pod.image is only for prompt and run steps",
		"comment: {body: x}, env: {A: b}":     "env is only for prompt and run steps",
		"comment: {body: x}, retries: 2":      "",
	} {
		wantProblem(t, problemsOf(t, "steps: [{name: s, "+fields+"}]", compile.Options{}), want)
	}
}

func TestACommentGoesWhereItsEventWas(t *testing.T) {
	const lines = `[{"path": "./a.go", "line": 3.0, "body": "Why?", "severity": 1}, {"path": "b.go", "body": "Unused."}]`
	g := NewWithT(t)
	review := someReview()
	g.Expect(commentOn(t, review, "Hello", lines)).To(Equal(&protocol.Comment{
		Forge: "git", Subject: review.Subject(), SHA: review.SHA, Body: "Hello",
		Lines: []v1.LineComment{{Path: "a.go", Line: 3, Body: "Why?"}, {Path: "b.go", Body: "Unused."}},
	}))
	g.Expect(commentOn(t, nil, "Hello", lines)).To(And(HaveField("Subject", BeZero()), HaveField("Preview()", "Hello\n\na.go:3: Why?\n\nb.go: Unused.")))
}

func TestACommentThatCannotBeRendered(t *testing.T) {
	for lines, want := range map[string]string{
		`[]`:              "comment.body: the text is blank",
		`dyn({"a": 1})`:   `comment.lines: the expression gives {"a":1}, not a list`,
		`["a.go:1"]`:      `comment.lines[0]: the item must be an object with path, line and body, not "a.go:1"`,
		`[{"body": "b"}]`: "comment.lines[0]: path must be that of a file, not null",
		`[{"path": "a", "body": "b"}, {"path": "a", "line": "1", "body": "b"}]`: `comment.lines[1]: line must be a whole number from 1, not "1"`,
		`[{"path": "a", "line": 4294967297, "body": "b"}]`:                      "line must be a whole number",
		`[{"path": "a", "line": 1, "body": " "}]`:                               "body must be some text",
		`lists.range(101).map(i, {"path": "a", "body": "b"})`:                   "has 101 items, and the limit is 100",
	} {
		_, err := commentOn(t, someReview(), "{{input}}", lines)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), lines)
	}
}
