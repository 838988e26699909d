package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
)

const batonVersion = "`baton version`"

// laptop runs the command line in an empty home, with no key and no cluster.
type laptop struct {
	baton, home string
	// env is added to HOME and PATH.
	env []string
}

func onLaptop(s settings, measure func(laptop) ([]figure, error)) ([]figure, error) {
	baton, err := filepath.Abs(s.baton)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	figures, err := measure(laptop{baton: baton, home: home})
	return figures, errors.Join(err, os.RemoveAll(home))
}

// connect gives the laptop a cluster.
func (l laptop) connect(sim *simulation) error {
	dir := filepath.Join(l.home, ".kube")
	return errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "config"), sim.kubeconfig, 0o600))
}

// run returns a command's standard error.
func (l laptop) run(ctx context.Context, args ...string) (string, error) {
	var shown bytes.Buffer
	cmd := exec.CommandContext(ctx, l.baton, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = l.home, append([]string{"HOME=" + l.home, "PATH=" + os.Getenv("PATH")}, l.env...), &shown
	if err := cmd.Run(); err != nil {
		return shown.String(), fmt.Errorf("baton %q: %w: %s", args, err, &shown)
	}
	return shown.String(), nil
}

// trial times a command from before its start to after its exit.
func (l laptop) trial(ctx context.Context, args ...string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		return timed(func() error {
			_, err := l.run(ctx, args...)
			return err
		})
	}
}

func (l laptop) write(name string, content any) error {
	text, err := yaml.Marshal(content)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(l.home, name), text, 0o600)
}

// writeObject writes a manifest whose object has the name of the model.
func (l laptop) writeObject(file, kind string, spec any) error {
	return l.write(file, map[string]any{"apiVersion": v1.GroupVersion.String(), "kind": kind, "metadata": metav1.ObjectMeta{Name: modelID}, "spec": spec})
}
