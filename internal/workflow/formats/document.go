package formats

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats/arcturn"
	"baton.dev/baton/internal/workflow/formats/foreign"
	"baton.dev/baton/internal/workflow/formats/manifest"
)

// Document is a workflow file of any format, as a native workflow.
type Document struct {
	Path   string
	Format Format
	// Name is valid as the name of a Kubernetes object.
	Name string
	// Meta has the namespace, labels and annotations that the file gave.
	Meta metav1.ObjectMeta
	// Spec has the roles and skills that were found for it inline.
	Spec v1.WorkflowSpec
	// Run is the WorkflowRun of a native file that has one. Its workflow is Spec.
	Run *v1.WorkflowRun
	// Providers are the ModelProviders in a native file.
	Providers []v1.ModelProvider
	// Presets are where a local run finds the inputs that it is not given. No manifest holds them.
	Presets map[string]foreign.Preset
	// Notes are warnings for whoever keeps the document as a manifest.
	Notes diag.List
	// ClusterWarnings apply only if the document is sent to a cluster, by a manifest or as a run.
	ClusterWarnings diag.List

	// origin has the shape of Spec, and says where each part of it was written.
	origin *source.Node
	// options are those with which Load read the file.
	options Options
	// others are the documents of other APIs, and companions all that are no part of Spec.
	others, companions []*source.Node
}

// Locate gives a file and a line to problems whose fields are paths from Spec.
func (d *Document) Locate(problems diag.List) diag.List { return d.origin.Locate(problems) }

// Workflow is the document as an API object.
func (d *Document) Workflow() *v1.Workflow {
	meta := authored(d.Meta)
	meta.Name, meta.GenerateName = d.Name, ""
	return &v1.Workflow{TypeMeta: typeMeta(kindWorkflow), ObjectMeta: meta, Spec: d.Spec}
}

// Objects are the providers, the workflow and the run, as Manifest writes them.
func (d *Document) Objects() []any {
	var objects []any
	for _, provider := range d.Providers {
		provider.ObjectMeta = authored(provider.ObjectMeta)
		objects = append(objects, provider)
	}
	if d.Run == nil || d.Run.Spec.Workflow == nil {
		objects = append(objects, d.Workflow())
	}
	if d.Run != nil {
		run := *d.Run
		run.ObjectMeta = authored(run.ObjectMeta)
		if run.Spec.Workflow != nil {
			run.Spec.Workflow = &d.Spec
		}
		objects = append(objects, &run)
	}
	return objects
}

// Manifest is YAML for kubectl apply: the workflow, and the run and providers beside it. Documents
// of other APIs come first, as they were written, since the workflow may need them.
func (d *Document) Manifest() ([]byte, error) {
	var others []byte
	for _, other := range d.others {
		others = fmt.Appendf(others, "%s---\n", other.DocumentText())
	}
	text, err := manifest.Marshal(d.Objects()...)
	return append(others, text...), err
}

// Others names the Forges and the documents of other APIs that the file holds, such as `Secret "git"`.
func (d *Document) Others() (titles []string) {
	for _, other := range d.others {
		titles = append(titles, titleOf(other))
	}
	return titles
}

func titleOf(document *source.Node) string {
	kind := fmt.Sprintf("%.60s", document.Get("kind").Value())
	if name := document.Get("metadata").Get("name").Value(); name != "" {
		return kind + " " + source.Quote(name)
	}
	return kind
}

// ToArcturn writes the document as arcturn Markdown, or names what that format cannot say. The
// text is nil when there are errors.
func ToArcturn(d *Document) ([]byte, diag.List) {
	text, problems := arcturn.Write(d.Workflow())
	if text != nil && d.Format != Arcturn {
		for _, name := range slices.Sorted(maps.Keys(d.Spec.Roles)) {
			problems = append(problems, diag.Problem{
				Warning: true, Field: "roles." + name,
				Message: fmt.Sprintf("the Markdown only names the role %q; arcturn reads it from agents/%[1]s.md", name),
			})
		}
	}
	for _, companion := range d.companions {
		problems = append(problems, companion.Warning("the "+titleOf(companion)+" is left out, since the Markdown holds only the workflow", ""))
	}
	return text, d.Locate(problems)
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: kind}
}

// authored leaves out the metadata that a cluster adds.
func authored(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta = *meta.DeepCopy()
	delete(meta.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return metav1.ObjectMeta{
		Name: meta.Name, GenerateName: meta.GenerateName, Namespace: meta.Namespace,
		Labels: meta.Labels, Annotations: meta.Annotations,
	}
}
