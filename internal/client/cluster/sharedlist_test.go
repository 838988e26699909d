package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runlist"
)

// watched is a SharedList whose watch a test feeds. Runs are written as NAMESPACE/NAME.
type watched struct {
	*SharedList
	watches  atomic.Int32
	changes  chan runlist.Change
	failures chan error
}

func newWatched(t *testing.T, runs ...string) *watched {
	w := &watched{SharedList: NewSharedList(t.Context(), &Cluster{}, logr.Discard()), changes: make(chan runlist.Change), failures: make(chan error)}
	w.watch = func(ctx context.Context, report func(runlist.Change) error) error {
		w.watches.Add(1)
		for err := report(runlist.Change{Whole: true, Runs: named(runs...)}); err == nil; {
			select {
			case change := <-w.changes:
				err = report(change)
			case err := <-w.failures:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	return w
}

func named(paths ...string) (runs []*v1.WorkflowRun) {
	for _, path := range paths {
		namespace, name, _ := strings.Cut(path, "/")
		runs = append(runs, &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(path)}})
	}
	return runs
}

// reader takes one report at a time.
type reader struct {
	roles   sync.Map
	reports chan string
}

func (w *watched) read(t *testing.T, namespaces ...string) *reader {
	r := &reader{reports: make(chan string)}
	for _, namespace := range namespaces {
		r.roles.Store(namespace, nil)
	}
	say := func(text string) {
		select {
		case r.reports <- text:
		case <-t.Context().Done():
		}
	}
	view := &sharedView{list: w.SharedList, may: func(_ context.Context, namespace string) (bool, error) {
		role, found := r.roles.Load(namespace)
		err, _ := role.(error)
		return found && err == nil, err
	}, report: func(change runlist.Change) error {
		var words []string
		for sign, runs := range map[string][]*v1.WorkflowRun{"+": change.Runs, "-": change.Removed} {
			for _, run := range runs {
				words = append(words, sign+string(run.UID))
			}
		}
		slices.Sort(words)
		say(fmt.Sprint(map[bool]string{true: "whole "}[change.Whole], words))
		return nil
	}}
	go func() { say(view.follow(t.Context()).Error()) }()
	return r
}

// told is what has been reported by now.
func (r *reader) told() (reports []string) {
	for {
		synctest.Wait()
		select {
		case report := <-r.reports:
			reports = append(reports, report)
		default:
			return reports
		}
	}
}

func TestListsShareAWatchAndHaveOnlyTheirOwnNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, w := NewWithT(t), newWatched(t, "a/1", "b/1")
		ann, nobody := w.read(t, "a"), w.read(t)
		g.Expect(ann.told()).To(HaveExactElements("whole [+a/1]"))
		w.changes <- runlist.Change{Runs: named("b/2")}
		w.changes <- runlist.Change{Removed: named("b/1")}
		w.changes <- runlist.Change{Runs: named("a/2"), Removed: named("a/1")}
		g.Expect(ann.told()).To(HaveExactElements("[+a/2 -a/1]"))
		g.Expect(nobody.told()).To(HaveExactElements("whole []"))
		g.Expect(w.read(t, "a", "b").told()).To(HaveExactElements("whole [+a/2 +b/2]"))
		g.Expect(w.watches.Load()).To(BeEquivalentTo(1))
	})
}

func TestASharedListFollowsAChangeOfRoles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, w := NewWithT(t), newWatched(t, "a/1", "b/1", "c/1")
		ann := w.read(t, "a", "b")
		g.Expect(ann.told()).To(HaveExactElements("whole [+a/1 +b/1]"))
		ann.roles.Delete("a")
		w.changes <- runlist.Change{Runs: named("a/2")}
		g.Expect(ann.told()).To(HaveExactElements("whole [+b/1]"))
		ann.roles.Delete("b")
		time.Sleep(roleCheck)
		g.Expect(ann.told()).To(HaveExactElements("whole []"))
		ann.roles.Store("c", nil)
		w.changes <- runlist.Change{Runs: named("c/2")}
		g.Expect(ann.told()).To(HaveExactElements("whole [+c/1 +c/2]"))
		ann.roles.Store("c", errors.New("no verdict"))
		w.changes <- runlist.Change{Runs: named("c/3")}
		g.Expect(ann.told()).To(HaveExactElements("no verdict"))
	})
}

func TestAQuietListFindsANewRoleAmongManyNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, w := NewWithT(t), newWatched(t, "a/1", "b/1", "c/1", "d/1", "e/1", "f/1", "g/1")
		ann := w.read(t)
		g.Expect(ann.told()).To(HaveExactElements("whole []"))
		ann.roles.Store("g", nil)
		time.Sleep(2 * roleCheck)
		g.Expect(ann.told()).To(HaveExactElements("whole [+g/1]"))
	})
}

func TestASlowReaderHoldsUpNobodyAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, w := NewWithT(t), newWatched(t, "a/1")
		slow := w.read(t, "a")
		synctest.Wait()
		for range maxBacklog {
			w.changes <- runlist.Change{Runs: named("a/1")}
		}
		w.changes <- runlist.Change{Runs: named("a/2")}
		told := slow.told()
		g.Expect(told[len(told)-1]).To(Equal("whole [+a/1 +a/2]"))
	})
}

func TestAFailedSharedWatchNamesNothingAndIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, w := NewWithT(t), newWatched(t, "a/1")
		ann := w.read(t, "a")
		w.changes <- runlist.Change{Runs: named("a/2")}
		w.failures <- errors.New("bank/transfer is damaged")
		g.Expect(ann.told()).To(HaveExactElements("whole [+a/1]", "[+a/2]", errListFailed.Error()))
		g.Expect(w.read(t, "a").told()).To(HaveExactElements("whole [+a/1]"))
	})
}
