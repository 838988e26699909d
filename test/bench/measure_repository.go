package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/test/forgetest"
)

const (
	repositoryRounds = 3
	// repositorySteps are those of the workflow that call the clock.
	repositorySteps = 4
)

// measureRepository times the README's workflow from its submission to its push, beside bare Pods that do the same with git and cp.
func measureRepository(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) (figures []figure, err error) {
		var fixtures fixtureT
		defer fixtures.end(&err)
		host := forgetest.Gitea(&fixtures, s.callbackHost)
		login := url.UserPassword(forgetest.Bot, host.Token(forgetest.Bot))
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.name, Name: "git"},
			StringData: map[string]string{"username": forgetest.Bot, "password": host.Token(forgetest.Bot)},
		}
		if err := c.create(ctx, secret); err != nil {
			return nil, err
		}
		for _, files := range []int{100, 10_000} {
			address := host.URL() + "/" + host.NewRepository(sourceFiles(files)) + ".git"
			took, err := medians(repositoryRounds,
				func() (time.Duration, error) {
					return c.timeWhole(ctx, c.bareRepository(strings.Replace(address, "//", "//"+login.String()+"@", 1)))
				},
				func() (time.Duration, error) { return c.timeWhole(ctx, c.batonRepository(address, secret.Name)) })
			if err != nil {
				return nil, err
			}
			figures = append(figures, figure{
				title: fmt.Sprintf("The README's workflow on %d files", files), value: seconds(took[1]), baseline: seconds(took[0]), against: barePods,
			})
		}
		return figures, nil
	})
}

// sourceFiles are of about 4 kB, with 16 to a folder.
func sourceFiles(count int) map[string]string {
	files, random := map[string]string{}, rand.New(rand.NewPCG(1, 0)) //nolint:gosec // Test data.
	for i := range count {
		var text strings.Builder
		for range 100 {
			fmt.Fprintf(&text, "\tvalue%d := compute(%d, input)\n", random.IntN(1000), random.Uint32())
		}
		files[fmt.Sprintf("part%d/package%d/file%d.go", i/256, i/16, i)] = text.String()
	}
	return files
}

// timeWhole times a launcher that returns only when all its work is done.
func (c *cluster) timeWhole(ctx context.Context, launch launcher) (took time.Duration, err error) {
	_, err = c.time(ctx, repositorySteps, stepTime, func(ctx context.Context, t *trial) (err error) {
		took, err = timed(func() error { return launch(ctx, t) })
		return err
	})
	return took, err
}

// batonRepository approves at once. The model changes nothing, so the tests do.
func (c *cluster) batonRepository(address, secret string) launcher {
	return func(ctx context.Context, t *trial) error {
		review := func(name string) v1.Step {
			return v1.Step{Name: name, Isolation: v1.IsolationScratch, Prompt: "Review the diff."}
		}
		run, err := c.submit(ctx, v1.WorkflowSpec{
			Workspace: &v1.Workspace{Git: &v1.GitSource{URL: address, SecretRef: &corev1.LocalObjectReference{Name: secret}}},
			Steps: []v1.Step{
				{Name: "repair", Loop: &v1.Loop{Max: 5, Until: "steps.tests.succeeded"}, Steps: []v1.Step{
					{Name: "fix", Prompt: "Fix it."}, {Name: "tests", Run: c.clock.command(t) + "; echo fixed >fix"},
				}},
				{Name: "reviews", Parallel: &v1.Concurrency{}, Steps: []v1.Step{review("security"), review("style")}},
				{Name: "publish", Approval: &v1.Approval{}, Push: &v1.Push{Branch: "fix/${{ run.name }}", Message: "Fix it"}},
			},
		})
		if err == nil {
			err = c.poll(ctx, run, func() bool {
				return len(run.Status.Waits) > 0 || run.Status.Phase.Final() || run.Status.Reason == v1.ReasonInvalid
			})
		}
		if err == nil && len(run.Status.Waits) > 0 {
			err = errors.Join(c.approve(ctx, run), c.poll(ctx, run, func() bool { return run.Status.Phase.Final() }))
		}
		if err == nil {
			_, err = durationOf(&run.Status)
		}
		return err
	}
}

// bareRepository has each Pod call the clock last, so that the next is created the moment that its work is done.
func (c *cluster) bareRepository(address string) launcher {
	return func(ctx context.Context, t *trial) error {
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.name, GenerateName: "bare-"},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
			},
		}
		if err := c.create(ctx, claim); err != nil {
			return err
		}
		step, review := c.clock.command(t), "cp -a . /tmp/copy; "+c.clock.command(t)
		push := "git add -A; git -c user.name=bench -c user.email=bench@localhost commit -qm 'Fix it'; git push -q origin HEAD:" + claim.Name
		for _, stage := range [][]string{{"git clone -q " + address + " ."}, {step}, {step + "; echo fixed >fix"}, {review, review}, {push}} {
			err := each(ctx, len(stage), func(ctx context.Context, i int) error { return c.runBarePod(ctx, claim.Name, stage[i]) })
			if err != nil {
				return err
			}
		}
		return nil
	}
}
