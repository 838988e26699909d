package crds

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "baton.dev/baton/api/v1alpha1"
)

// lateMapper knows the kind Forge only from some time on, and until then gives an error.
type lateMapper struct {
	meta.RESTMapper
	from   time.Time
	before error
}

func (m lateMapper) RESTMapping(kind schema.GroupKind, _ ...string) (*meta.RESTMapping, error) {
	switch {
	case kind.Kind == "ForgeList" || kind.Kind == "ListOptions":
		return nil, &meta.NoKindMatchError{GroupKind: kind}
	case kind.Kind == "Forge" && time.Now().Before(m.from):
		return nil, m.before
	}
	return &meta.RESTMapping{}, nil
}

func TestAwait(t *testing.T) {
	noMatch, refused := &meta.NoKindMatchError{}, errors.New("connection refused")
	for name, c := range map[string]struct {
		servedAfter, stoppedAfter time.Duration
		before                    error
		want                      OmegaMatcher
	}{
		"all are served":          {0, time.Hour, noMatch, Succeed()},
		"one is established late": {patience / 2, time.Hour, noMatch, Succeed()},
		"one is not installed":    {2 * patience, time.Hour, noMatch, MatchError(ContainSubstring("does not serve Forge after 1m0s"))},
		"the server is down":      {patience / 2, time.Hour, refused, MatchError(refused)},
		"the operator is stopped": {patience / 2, time.Second, noMatch, MatchError(context.DeadlineExceeded)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, scheme := NewWithT(t), runtime.NewScheme()
				g.Expect(v1.AddToScheme(scheme)).To(Succeed())
				ctx, cancel := context.WithTimeout(t.Context(), c.stoppedAfter)
				defer cancel()
				g.Expect(Await(ctx, lateMapper{from: time.Now().Add(c.servedAfter), before: c.before}, scheme)).To(c.want)
			})
		})
	}
}
