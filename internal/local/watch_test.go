package local_test

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/flock"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/local/localtest"
	"baton.dev/baton/internal/run/runlist"
)

// watchList returns a function that waits for a piece of news, and skips those before it.
func (f *fixture) watchList(t *testing.T) (await func(string)) {
	news, ended := make(chan string, 1000), make(chan error)
	go func() {
		ended <- f.host.WatchList(f.ctx, func(change runlist.Change) error {
			if change.Whole {
				news <- fmt.Sprint("listed ", len(change.Runs))
			}
			for _, run := range change.Runs {
				news <- string(run.Status.Phase)
				news <- string(run.Status.Reason)
			}
			news <- fmt.Sprint("removed ", len(change.Removed))
			news <- fmt.Sprint("unreadable ", len(change.Warnings))
			return nil
		})
	}()
	t.Cleanup(func() { f.Expect(<-ended).To(MatchError(context.Canceled)) })
	return func(want string) {
		t.Helper()
		f.Eventually(news, time.Minute, time.Millisecond).Should(Receive(Equal(want)))
	}
}

func TestAListFollowsARunFromItsCreationToItsDeletion(t *testing.T) {
	f := &fixture{WithT: NewWithT(t), ctx: t.Context(), host: localtest.NewHost(t)}
	await := f.watchList(t)
	await("listed 0")
	run, err := f.host.Create(f.ctx, localtest.Program(t, gated), local.Setup{Dir: t.TempDir()})
	f.Expect(err).NotTo(HaveOccurred())
	release := f.driveUntil(run, v1.PhaseWaiting)
	await(string(v1.ReasonApproval))
	f.Expect(run.Decide(f.ctx, approve)).To(Succeed())
	await(string(v1.PhaseSucceeded))
	f.Expect(release()).To(Succeed())
	f.Expect(run.Delete(f.ctx)).To(Succeed())
	await("removed 1")
}

func TestAListNoticesAKilledDriverAndADamagedRun(t *testing.T) {
	f := create(t, gated)
	running := []byte(`{"phase": "Running"}`)
	f.Expect(os.WriteFile(f.path("status.json"), running, 0o600)).To(Succeed())
	driver, err := os.Create(f.path("driver"))
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(flock.Apply(driver, syscall.LOCK_EX)).To(Succeed())

	await := f.watchList(t)
	await(string(v1.PhaseRunning))
	f.Expect(driver.Close()).To(Succeed())
	await(string(v1.ReasonInterrupted))

	f.Expect(os.WriteFile(f.path("status.json"), []byte("{"), 0o600)).To(Succeed())
	await("unreadable 1")
	f.Expect(os.WriteFile(f.path("status.json"), running, 0o600)).To(Succeed())
	await("unreadable 0")
}
