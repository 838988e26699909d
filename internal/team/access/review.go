package access

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
)

const (
	// A verdict on a read is used again for this long, so that a list costs one review for each
	// namespace, and a stream not one for each line. An action is always reviewed.
	verdictLifetime = 10 * time.Second
	maxVerdicts     = 4096
)

// allows reports whether the person has a right, and those that go with it.
func (t *transport) allows(ctx context.Context, asked right) (bool, error) {
	for _, r := range asked.withImplied() {
		if allowed, err := t.review(ctx, r); !allowed {
			return false, err
		}
	}
	return true, nil
}

func (t *transport) review(ctx context.Context, r right) (bool, error) {
	if allowed, found := t.verdicts.Get(r); found {
		return allowed.(bool), nil
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: t.person.Username, Groups: t.person.Groups, ResourceAttributes: r.attributes(),
	}}
	if err := t.Reviews.Create(ctx, review); err != nil {
		return false, fmt.Errorf("asking what you may do: %w", err)
	}
	if r.reads() {
		t.verdicts.Add(r, review.Status.Allowed, verdictLifetime)
	}
	return review.Status.Allowed, nil
}
