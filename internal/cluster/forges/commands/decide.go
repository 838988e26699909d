package commands

import (
	"context"
	"errors"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/run/engine"
)

// labelCommand holds the id of the command that made a Decision.
const labelCommand = "baton.dev/command"

// maxText is the limit of a Decision's message, in characters.
const maxText = 262144

// A hook waits this long for the leader, at most twice. Gitea gives it five seconds.
const patience, pollInterval = 1500 * time.Millisecond, 100 * time.Millisecond

// +kubebuilder:rbac:groups=baton.dev,resources=decisions,verbs=create;get;list
// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=list;patch

func (h Handler) decide(ctx context.Context, r request) error {
	var made v1.DecisionList
	if err := h.Live.List(ctx, &made, client.MatchingLabels{labelCommand: r.id()}); err != nil {
		return err
	}
	for i := range made.Items {
		if decision := &made.Items[i]; decision.Spec.User == r.user() {
			return h.awaitOutcome(ctx, decision)
		}
	}
	chosen, err := h.findWait(ctx, r)
	if err != nil {
		return err
	}
	decision, err := r.decisionOn(chosen)
	if err != nil {
		return err
	}
	if err := h.Live.Create(ctx, decision); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return h.awaitOutcome(ctx, decision)
}

// findWait gives the leader a moment to note an edit that it has just made.
func (h Handler) findWait(ctx context.Context, r request) (chosen target, refused error) {
	err := poll(ctx, func() (bool, error) {
		runs, err := h.runs(ctx, r)
		chosen, refused = r.chooseWait(runs)
		return !errors.Is(refused, errBehind), err
	})
	if err != nil {
		return target{}, err
	}
	return chosen, refused
}

// decisionOn refuses what the run would, so that the reply needs no leader and names no approver.
func (r request) decisionOn(t target) (*v1.Decision, error) {
	spec := v1.DecisionSpec{Run: t.run.Name, RunUID: t.run.UID, Wait: t.wait.ID, Action: actions[r.word], Message: r.text, User: r.user()}
	switch {
	case !(engine.Decided{DecisionSpec: spec}).MayDecide(t.wait):
		return nil, refusal("its author is not among the approvers")
	case !engine.Takes(t.wait, spec.Action):
		return nil, refusef("this wait takes %s or %s", Exact(Consent(t.wait), t.run, t.wait), Exact(Reject, t.run, t.wait))
	case r.word == Answer && r.text == "":
		return nil, refusal("the answer is empty")
	case utf8.RuneCountInString(r.text) > maxText:
		return nil, refusef("its text is longer than %d characters", maxText)
	}
	decision := &v1.Decision{ObjectMeta: child.RecordMeta(t.run, r.id()), Spec: spec}
	decision.Labels[labelCommand] = r.id()
	return decision, nil
}

// Consent is the word that lets a run go on from a wait.
func Consent(open *v1.Wait) string {
	if engine.Takes(open, v1.ActionAnswer) {
		return Answer
	}
	return Approve
}

// awaitOutcome tells the later of two people who have decided at once. While there is no leader, it tells neither.
func (h Handler) awaitOutcome(ctx context.Context, decision *v1.Decision) error {
	err := poll(ctx, func() (bool, error) {
		err := h.Live.Get(ctx, client.ObjectKeyFromObject(decision), decision)
		return decision.Status.Outcome != "", err
	})
	if decision.Status.Outcome == v1.DecisionIgnored {
		return refusal("the wait was over already")
	}
	return client.IgnoreNotFound(err)
}

// poll gives up without an error when its patience is over.
func poll(ctx context.Context, done func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(context.Context) (bool, error) { return done() })
	if wait.Interrupted(err) {
		return ctx.Err()
	}
	return err
}
