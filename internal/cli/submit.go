package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/workflow/formats"
)

type submitCommand struct {
	con     console
	where   *clientFlags
	source  *sourceFlags
	request requestFlags
	pod     podFlags
	session *session
	detach  bool
	ttl     time.Duration
	labels  map[string]string
}

func newSubmitCommand(con console, host local.Host) *cobra.Command {
	where := newClientFlags(host)
	c := &submitCommand{con: con, where: where, source: newSourceFlags(host.Env), session: newSession(con, where)}
	cmd := &cobra.Command{
		Use:   "submit FILE|NAME [INPUT...]",
		Short: "Run a workflow on the cluster, and follow it",
		Long: "Run a workflow on the cluster, and follow it as `run` does. A NAME is one that `list` shows,\n" +
			"or else a Workflow in the namespace. Ctrl-C stops following, and leaves the run going.",
		Example:           `  baton submit fix-bug.yaml --repo https://git.example/app.git --image golang:1.26 "the login fails"`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.source.completeWorkflows,
		RunE:              action(c.run),
	}
	c.source.register(cmd)
	c.request.register(cmd)
	c.pod.register(cmd)
	c.session.register(cmd)
	where.registerCluster(cmd)
	cmd.Flags().BoolVarP(&c.detach, "detach", "d", false, "print the run's name instead of following it")
	cmd.Flags().DurationVar(&c.ttl, "ttl", 0, "delete the run this long after it has ended; the default is the installation's")
	cmd.Flags().StringToStringVarP(&c.labels, "label", "l", nil, "a `KEY=VALUE` label for the run, which its webhook is told")
	cmd.MarkFlagsMutuallyExclusive("detach", "format")
	cmd.MarkFlagsMutuallyExclusive("detach", "yes")
	return cmd
}

func (c *submitCommand) run(ctx context.Context, args []string) error {
	runs := c.where.client()
	w, stored, err := c.load(ctx, runs, args[0])
	if err != nil {
		return err
	}
	spec, err := c.spec(w)
	if err != nil {
		return err
	}
	p, err := compileRun(c.con, w, w.Name, &spec, args[1:], w.ClusterOptions())
	if err != nil {
		return err
	}
	if stored {
		spec.WorkflowRef = &corev1.LocalObjectReference{Name: w.Name}
	} else {
		c.con.printProblems(w.InlineRoles(p))
		spec.Workflow, spec.WorkflowRef = &w.Spec, nil
	}
	if len(w.Providers) > 0 {
		c.con.warn("the ModelProviders in %s are not submitted: apply them with kubectl", w.Path)
	}
	for _, other := range w.Others() {
		c.con.warn("the %s in %s is not submitted: apply it with kubectl", other, w.Path)
	}

	run, err := runs.Submit(ctx, w, spec, c.labels)
	if err != nil {
		return err
	}
	if c.detach {
		c.con.out.Say("%s", run.Object().Name)
		return nil
	}
	return c.session.attach(ctx, run)
}

// load falls back on a Workflow that is stored in the namespace.
func (c *submitCommand) load(ctx context.Context, runs *client.Client, fileOrName string) (w *client.Workflow, stored bool, err error) {
	_, notHere := formats.Find(fileOrName, c.source.formatOptions(nil))
	if notHere == nil || len(validation.IsDNS1123Label(fileOrName)) > 0 {
		c.source.forCluster = true
		w, err = c.source.load(fileOrName)
		return w, false, err
	}
	w, err = runs.StoredWorkflow(ctx, fileOrName)
	if errors.Is(err, cluster.ErrNotFound) {
		err = usagef("%w, and %w", err, notHere)
	}
	return w, true, err
}

// spec is the run that the flags ask for, without its input and its workflow.
func (c *submitCommand) spec(w *client.Workflow) (v1.WorkflowRunSpec, error) {
	spec, err := c.request.spec(w.Document)
	if err != nil {
		return spec, err
	}
	if c.ttl < 0 {
		return spec, usagef("--ttl cannot be negative")
	}
	if c.ttl > 0 {
		spec.TTLAfterFinished = v1.Duration(max(c.ttl, time.Second).Round(time.Second).String())
	}
	spec.Pod = c.pod.pod(spec.Pod)
	spec.Workspace, err = c.pod.workspace(cmp.Or(spec.Workspace, w.Spec.Workspace))
	return spec, err
}
