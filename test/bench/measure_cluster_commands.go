package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

const (
	fewCopies, manyCopies = 50, 500
	listedRuns            = 200
	clientRounds          = 5
)

// measureClusterCommands times baton and kubectl by the clock, since the servers do a part of their work.
func measureClusterCommands(ctx context.Context, s settings) ([]figure, error) {
	model := startModel()
	defer model.Close()
	return onLaptop(s, func(l laptop) ([]figure, error) {
		return simulate(ctx, s, scenario{modelURL: model.URL, pod: writingAFile, measure: func(ctx context.Context, sim *simulation) (figures []figure, err error) {
			if err := l.connect(sim); err != nil {
				return nil, err
			}
			c := clients{l, sim}
			for _, measure := range []func(context.Context) ([]figure, error){c.apply, c.readRun, c.listRuns} {
				more, err := measure(ctx)
				if err != nil {
					return nil, err
				}
				figures = append(figures, more...)
			}
			return figures, nil
		}})
	})
}

// writingAFile is a Pod whose prompt calls the model once and adds a file, and whose command fails.
func writingAFile(ctx context.Context, agent *kubelet.Agent) error {
	return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
		if work.Path == "check" {
			return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonCommandFailed, Message: "exit status 1"}}
		}
		if err := (call{body: conversation(1), words: 1}).make(ctx, agent.Link.Gateway()); err != nil {
			return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonModelError, Message: err.Error()}}
		}
		const added = "diff --git a/%d b/%[1]d\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]d\n@@ -0,0 +1,40 @@\n%s"
		return protocol.Result{Output: kilobyte, Patch: fmt.Sprintf(added, work.Attempt, strings.Repeat("+A line of the new file.\n", 40))}
	})
}

// clients are the two command lines, in the namespace of a simulation.
type clients struct {
	laptop
	sim *simulation
}

func (c clients) batonTrial(ctx context.Context, line string) func() (time.Duration, error) {
	return c.trial(ctx, append(strings.Fields(line), "-n", c.sim.name)...)
}

// kubectlTrial times some commands together.
func (c clients) kubectlTrial(ctx context.Context, lines ...string) func() (time.Duration, error) {
	kubectl := c.laptop
	kubectl.baton = filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl")
	return func() (time.Duration, error) {
		return timed(func() (err error) {
			for i := 0; i < len(lines) && err == nil; i++ {
				_, err = kubectl.run(ctx, append(strings.Fields(lines[i]), "-n", c.sim.name)...)
			}
			return err
		})
	}
}

// apply compares a new Workflow with a new ConfigMap that has its text.
func (c clients) apply(ctx context.Context) (figures []figure, err error) {
	for _, length := range []int{5, longFile} {
		spec := withoutVolume(conditionalChainOf(length)...)
		spec.Defaults = &v1.Defaults{Model: c.sim.name + ":" + modelID}
		text, err := yaml.Marshal(spec)
		if err := errors.Join(err, c.writeObject("workflow.yaml", "Workflow", spec), c.write("plain.yaml", map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]string{"name": modelID}, "data": map[string]string{"spec": string(text)},
		})); err != nil {
			return nil, err
		}
		took, err := medians(clientRounds,
			c.kubectlTrial(ctx, "apply -f workflow.yaml", "wait -f workflow.yaml --for=condition=Ready"),
			c.kubectlTrial(ctx, "apply -f plain.yaml", "wait -f plain.yaml --for=create"),
			c.kubectlTrial(ctx, "delete -f workflow.yaml -f plain.yaml"),
			c.batonTrial(ctx, "submit workflow.yaml --detach Begin."), c.kubectlTrial(ctx, "delete workflowruns --all"))
		if err != nil {
			return nil, err
		}
		figures = append(figures,
			figure{title: fmt.Sprintf("`kubectl apply` of %d steps, until Ready", length), value: millis(took[0]), baseline: millis(took[1]), against: "a ConfigMap"},
			figure{title: fmt.Sprintf("`submit --detach` of %d steps", length), value: millis(took[3]), baseline: millis(took[1]), against: "a ConfigMap"})
	}
	return figures, nil
}

// readRun compares the commands on two failed runs, of which one has ten times the attempts.
func (c clients) readRun(ctx context.Context) (figures []figure, err error) {
	work := prompt("work")
	work.Isolation = v1.IsolationScratch
	var names []string
	for _, copies := range []int{manyCopies, fewCopies} {
		run, err := c.sim.finish(ctx, withoutVolume(fanOf(work, copies, 0), v1.Step{Name: "check", Run: "false"}))
		if err != nil {
			return nil, err
		}
		if int(run.Status.State.Attempts) <= copies {
			return nil, fmt.Errorf("the run ended early: %s", run.Status.Message)
		}
		names = append(names, run.Name)
	}
	for _, line := range []string{"get RUN", "logs RUN", "diff RUN work", "cost RUN", "resume RUN --dry-run"} {
		took, err := medians(clientRounds, c.batonTrial(ctx, strings.Replace(line, "RUN", names[0], 1)), c.batonTrial(ctx, strings.Replace(line, "RUN", names[1], 1)))
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{
			title: fmt.Sprintf("`%s`, %d copies", line, manyCopies), value: millis(took[0]), baseline: millis(took[1]), against: fmt.Sprint(fewCopies, " copies"),
		})
	}
	return figures, nil
}

// listRuns lists runs of 20 steps, of which only the first is not skipped.
func (c clients) listRuns(ctx context.Context) (figures []figure, err error) {
	steps := chainOf(20)
	for i := range steps[1:] {
		steps[i+1].When = "size(prev) == 0"
	}
	const atOnce = 10
	err = each(ctx, atOnce, func(ctx context.Context, _ int) (err error) {
		for i := 0; i < listedRuns/atOnce && err == nil; i++ {
			_, err = c.sim.complete(ctx, withoutVolume(steps...))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	time.Sleep(settleTime)
	for _, line := range []string{"get", "cost"} {
		took, err := medians(clientRounds, c.batonTrial(ctx, line), c.kubectlTrial(ctx, "get workflowruns"))
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{title: fmt.Sprintf("`%s`, %d runs", line, listedRuns), value: millis(took[0]), baseline: millis(took[1]), against: "`kubectl get`"})
	}
	return figures, nil
}
