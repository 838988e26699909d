package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/costreports"
	runcost "baton.dev/baton/internal/run/cost"
)

const (
	fewArchived, manyArchived = 1000, 100_000
	archiveDays               = 25
	archiveRounds             = 21
	// countedOneByOne is how many of a day's runs the operator's code adds to its report, which is enough
	// for that to move the ids of the rest.
	countedOneByOne = 35
)

var (
	archiveMonth = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	costOfARun   = runcost.Parts{{Model: "acme:big"}: {Amount: v1.Amount{USD: v1.Dollar, Tokens: 1000}, Calls: 1}}
)

// measureArchive times the commands that read history, in two namespaces that differ in how much they have.
func measureArchive(ctx context.Context, s settings) ([]figure, error) {
	return simulateArchive(ctx, s, nil, func(ctx context.Context, sim *simulation, l laptop, bucket *blob.Bucket) ([]figure, error) {
		for _, count := range []int{fewArchived, manyArchived} {
			if err := fillHistory(ctx, sim, bucket, count); err != nil {
				return nil, err
			}
		}
		return timeHistory(ctx, l)
	})
}

func namespaceWith(count int) string { return fmt.Sprint("runs-", count) }

func timeHistory(ctx context.Context, l laptop) (figures []figure, err error) {
	// A list only warns of an archive that it cannot read, so this makes sure that it is read.
	err = wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
		shown, err := l.run(ctx, "get", "-n", namespaceWith(manyArchived))
		return strings.Contains(shown, "The archive has earlier runs"), err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the archive's API: %w", err)
	}
	for _, command := range []string{"get", "get run-0", "cost --month " + archiveMonth.Format("2006-01")} {
		in := func(count int) func() (time.Duration, error) {
			return l.trial(ctx, append(strings.Fields(command), "-n", namespaceWith(count))...)
		}
		took, err := medians(archiveRounds, in(manyArchived), in(fewArchived))
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{
			title: fmt.Sprintf("`%s`, 100,000 archived runs", command), value: millis(took[0]), baseline: millis(took[1]), against: "1,000 runs", goal: atMost(2),
		})
	}
	return figures, nil
}

// fillHistory gives a namespace the archive and the reports of a month's runs, of ten workflows.
func fillHistory(ctx context.Context, sim *simulation, bucket *blob.Bucket, count int) error {
	log.Println("archiving", count, "runs")
	// The runs are older than their namespace.
	namespace := metav1.ObjectMeta{Name: namespaceWith(count), Annotations: map[string]string{archive.AnnotationInherit: "true"}}
	if err := sim.create(ctx, &corev1.Namespace{ObjectMeta: namespace}); err != nil {
		return err
	}
	perDay := count / archiveDays
	for day := range archiveDays {
		runs := make([]*v1.WorkflowRun, perDay)
		for i := range runs {
			n, at := day*perDay+i, new(metav1.NewMicroTime(archiveMonth.AddDate(0, 0, day).Add(time.Duration(i)*time.Second)))
			runs[i] = &v1.WorkflowRun{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespaceWith(count), Name: fmt.Sprint("run-", n), UID: types.UID(fmt.Sprint("uid-", n))},
				Status:     v1.WorkflowRunStatus{Workflow: fmt.Sprint("flow-", n%10), Phase: v1.PhaseSucceeded, StartedAt: at, FinishedAt: at},
			}
		}
		if err := errors.Join(upload(ctx, bucket, runs), countDay(ctx, sim, runs)); err != nil {
			return err
		}
	}
	return nil
}

// upload archives runs in memory, and sends only the keys that the timed commands could come across.
func upload(ctx context.Context, bucket *blob.Bucket, runs []*v1.WorkflowRun) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, run := range runs {
		group.Go(func() error {
			inMemory := memblob.OpenBucket(nil)
			defer inMemory.Close()
			if err := archive.New(inMemory, logr.Discard()).Put(ctx, run, nil); err != nil {
				return err
			}
			objects, _, err := inMemory.ListPage(ctx, blob.FirstPageToken, 10, nil)
			for _, object := range objects {
				if run.Name == "run-0" || strings.Contains(object.Key, "/index/") {
					data, readErr := inMemory.ReadAll(ctx, object.Key)
					err = errors.Join(err, readErr, bucket.WriteAll(ctx, object.Key, data, nil))
				}
			}
			return err
		})
	}
	return group.Wait()
}

func countDay(ctx context.Context, sim *simulation, runs []*v1.WorkflowRun) error {
	report := costreports.New(runs[0])
	for _, run := range runs[countedOneByOne:] {
		runcost.Add(&report.Spec, run, costOfARun)
	}
	err := sim.client.Create(ctx, report)
	for _, run := range runs[:countedOneByOne] {
		err = errors.Join(err, costreports.Count(ctx, sim.client, run, costOfARun))
	}
	return err
}
