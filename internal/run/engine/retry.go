package engine

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// freeInterruptions is how often a lost attempt is repeated without using a retry.
	freeInterruptions = 3
	firstBackOff      = 2 * time.Second
	longestBackOff    = time.Minute
)

var (
	// permanent failures would only happen again.
	permanent = []v1.Reason{
		v1.ReasonBudgetExceeded, v1.ReasonHalted, v1.ReasonExpressionError, v1.ReasonLimitExceeded, v1.ReasonSetupFailed,
		v1.ReasonMaskWritten, // A retry would build on the file that has lost its value.
	}
	// empty failures are those after which retryEmpty gives another attempt.
	empty = []v1.Reason{v1.ReasonEmptyAnswer, v1.ReasonNoProgress}
	// transient failures are those that retryOn: Transient retries.
	transient = []v1.Reason{
		v1.ReasonTimeout, v1.ReasonModelUnavailable, v1.ReasonInterrupted, v1.ReasonOutcomeUnknown, v1.ReasonPodNotStarted,
	}
)

// retry makes a leaf ready for another attempt after a failure, if it may have one.
func (n *node) retry(cause v1.Cause, now time.Time) bool {
	leaf, step := n.Leaf, n.step
	switch {
	case cause.Reason == v1.ReasonTimeout && hasCome(now, n.deadline()):
		return false
	case cause.Reason == v1.ReasonQuota:
	case cause.Reason == v1.ReasonInterrupted && leaf.Interrupted < freeInterruptions:
		leaf.Interrupted++
	case slices.Contains(empty, cause.Reason) && step.RetryEmpty && !leaf.RetriedEmpty:
		leaf.RetriedEmpty = true
	case leaf.Retries < step.Retries && retryable(cause, step.RetryOn):
		if step.RetryOn == v1.RetryTransient {
			delay := min(firstBackOff<<min(leaf.Retries, 8), longestBackOff)
			leaf.NotBefore = new(metav1.NewMicroTime(now.Add(delay)))
		}
		leaf.Retries++
	default:
		return false
	}
	return true
}

func retryable(cause v1.Cause, policy v1.RetryOn) bool {
	if policy == v1.RetryTransient {
		return slices.Contains(transient, cause.Reason)
	}
	return !cause.Fatal && !slices.Contains(permanent, cause.Reason)
}
