package client

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// failingStore fails so many reads.
type failingStore struct {
	records.Store
	failures int
}

func (s *failingStore) Get(context.Context, v1.Ref) ([]byte, error) {
	if s.failures == 0 {
		return []byte("part"), nil
	}
	s.failures--
	return nil, errors.New("unavailable")
}

func TestAPartIsAskedForAgainUntilThatHasBeenInVain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, store := NewWithT(t), &failingStore{}
		get := fetchParts(t.Context(), store)
		for range 2 {
			store.failures = partRetries
			g.Expect(get("a")).To(BeEquivalentTo("part"))
		}
		store.failures = partRetries + 2
		g.Expect(get("b")).Error().To(HaveOccurred())
		g.Expect(get("c")).Error().To(HaveOccurred())
		g.Expect(store.failures).To(BeZero())
	})
}

func TestOnlyNamesInsideTheFolderAreWritten(t *testing.T) {
	for name, want := range map[string]bool{
		"a[0]/b#2/.github/a..b": true,
		"a/../b/file":           false,
		"a//etc/passwd":         false,
		"a/":                    false,
		"a/.GIT/config":         false,
		"a/.git":                false,
	} {
		if got := isSafeName(name); got != want {
			t.Errorf("isSafeName(%q) = %t", name, got)
		}
	}
}
