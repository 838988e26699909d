package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/program"
)

type convertCommand struct {
	con     console
	source  *sourceFlags
	request requestFlags
	pod     podFlags
	to      string
	withRun bool
}

func newConvertCommand(con console, host local.Host) *cobra.Command {
	c := &convertCommand{con: con, source: newSourceFlags(host.Env), to: string(formats.Native)}
	cmd := &cobra.Command{
		Use:   "convert FILE|NAME [--run [INPUT...]]",
		Short: "Print a workflow as a manifest for kubectl apply",
		Example: `  baton convert dev.toml > dev.yaml
  baton convert dev.toml --repo https://git.example/app.git --run "fix the login" | kubectl apply -f -`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.source.completeWorkflows,
		RunE:              action(c.run),
	}
	c.source.register(cmd)
	c.request.register(cmd)
	c.pod.register(cmd)
	choiceFlag(cmd, &c.to, "to", "", "the format to write", string(formats.Native), string(formats.Arcturn))
	cmd.Flags().BoolVar(&c.withRun, "run", false, "add a WorkflowRun, whose input is the arguments or standard input")
	return cmd
}

func (c *convertCommand) run(_ context.Context, args []string) error {
	toArcturn := c.to == string(formats.Arcturn)
	switch {
	case !c.withRun && (len(args) > 1 || len(c.request.set) > 0 || c.request.budget != v1.Limit{}):
		return usagef("convert takes one file; an input, --set and a budget belong to a run, which --run adds")
	case c.withRun && toArcturn:
		return usagef("an arcturn file cannot hold a run")
	}
	c.source.forCluster = !toArcturn
	w, err := c.source.load(args[0])
	if err != nil {
		return err
	}
	if w.Spec.Workspace, err = c.pod.workspace(w.Spec.Workspace); err != nil {
		return err
	}
	if c.pod.image != "" {
		w.Spec.Defaults = cmp.Or(w.Spec.Defaults, &v1.Defaults{})
		w.Spec.Defaults.Pod = c.pod.pod(w.Spec.Defaults.Pod)
	}
	p, err := c.compile(w, args[1:])
	if err != nil {
		return err
	}
	c.con.printProblems(w.InlineRoles(p))

	var text []byte
	if toArcturn {
		var problems diag.List
		text, problems = formats.ToArcturn(w.Document)
		err = c.con.check(problems)
	} else {
		c.con.printProblems(w.Notes)
		text, err = manifestOf(w.Document)
	}
	if err == nil {
		_, err = c.con.out.Data().Write(text)
	}
	return err
}

// manifestOf refuses objects that a cluster would find too large.
func manifestOf(document *formats.Document) ([]byte, error) {
	for _, object := range document.Objects() {
		if err := objectsize.Check(object); err != nil {
			return nil, err
		}
	}
	return document.Manifest()
}

// compile checks the workflow, and gives it the run that was asked for.
func (c *convertCommand) compile(w *client.Workflow, words []string) (*program.Program, error) {
	if !c.withRun {
		p, problems := w.Compile(w.ClusterOptions())
		return p, c.con.check(problems)
	}
	spec, err := c.request.spec(w.Document)
	if err != nil {
		return nil, err
	}
	name := local.NewName(w.Name) // kubectl apply cannot make one up.
	p, err := compileRun(c.con, w, name, &spec, words, w.ClusterOptions())
	spec.Workflow, spec.WorkflowRef = nil, &corev1.LocalObjectReference{Name: w.Name}
	w.Run = &v1.WorkflowRun{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: "WorkflowRun"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: w.Meta.Namespace},
		Spec:       spec,
	}
	return p, err
}
