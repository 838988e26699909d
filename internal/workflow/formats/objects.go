package formats

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
)

const (
	kindWorkflow = "Workflow"
	kindRun      = "WorkflowRun"
	kindRole     = "AgentRole"
	kindProvider = "ModelProvider"
	kindQuota    = "SpendQuota"
	kindForge    = "Forge"
)

// placed is an object and the document that it was read from.
type placed[T any] struct {
	object *T
	node   *source.Node
}

// objects are the documents of a native file, by kind.
type objects struct {
	workflows []placed[v1.Workflow]
	runs      []placed[v1.WorkflowRun]
	roles     []placed[v1.AgentRole]
	providers []placed[v1.ModelProvider]
	quotas    []placed[v1.SpendQuota]
	others    []*source.Node
	problems  diag.List
}

// decodeObjects decodes the documents of the given kinds. A Forge and those of other APIs, such as a
// Secret beside a workflow, are for kubectl and are set aside.
func decodeObjects(documents []*source.Node, kinds ...string) *objects {
	o := &objects{}
	for _, n := range documents {
		switch o.kindOf(n, kinds) {
		case kindWorkflow:
			decodeInto(o, &o.workflows, n)
		case kindRun:
			decodeInto(o, &o.runs, n)
		case kindRole:
			decodeInto(o, &o.roles, n)
		case kindProvider:
			decodeInto(o, &o.providers, n)
		case kindQuota:
			decodeInto(o, &o.quotas, n)
		}
	}
	requireUniqueNames(o, o.roles)
	requireUniqueNames(o, o.providers)
	requireUniqueNames(o, o.quotas)
	return o
}

func (o *objects) report(p diag.Problem) { o.problems = source.Add(o.problems, p) }

func decodeInto[T any](o *objects, list *[]placed[T], n *source.Node) {
	object := new(T)
	for _, p := range (source.Decoder{Misplaced: fieldHint}).Decode(n, object) {
		o.report(p)
	}
	*list = append(*list, placed[T]{object, n})
}

// kindOf is "" for a document that is not to be decoded.
func (o *objects) kindOf(n *source.Node, kinds []string) string {
	version, kind := n.Get("apiVersion"), n.Get("kind")
	want := v1.GroupVersion.String()
	switch {
	case version == nil || kind == nil:
		o.report(n.Problem("the document needs an apiVersion and a kind",
			fmt.Sprintf("start it with \"apiVersion: %s\" and \"kind: %s\", and put its fields under spec", want, kinds[0])))
	case version.Text != want && slices.Contains(kinds, kind.Text):
		o.report(version.Problem("unknown apiVersion "+source.Quote(version.Text), "use "+want))
	case !strings.HasPrefix(version.Text, v1.GroupVersion.Group) || kind.Text == kindForge:
		o.others = append(o.others, n)
	case !slices.Contains(kinds, kind.Text):
		hint := diag.DidYouMean(kind.Text, kinds)
		if hint == "" {
			hint = "this file can hold " + strings.Join(kinds, ", ")
		}
		o.report(kind.Problem("unexpected kind "+source.Quote(kind.Text), hint))
	default:
		return kind.Text
	}
	return ""
}

func requireUniqueNames[T any](o *objects, list []placed[T]) {
	seen := map[string]bool{}
	for _, item := range list {
		name, kind := any(item.object).(metav1.Object).GetName(), item.node.Get("kind").Text
		if name == "" {
			o.report(item.node.Problem("this "+kind+" needs a metadata.name", ""))
		} else if seen[name] {
			o.report(item.node.At("metadata.name").Problem(fmt.Sprintf("there is already one %s named %s", kind, source.Quote(name)), ""))
		}
		seen[name] = true
	}
}
