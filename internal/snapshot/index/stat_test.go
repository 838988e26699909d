package index_test

import (
	"testing"
	"time"

	"baton.dev/baton/internal/snapshot/index"
)

// A file system's clock may be too fine for a test of whole snapshots to meet these cases.
func TestRacy(t *testing.T) {
	const now = 100*time.Second + 500*time.Millisecond
	for _, c := range []struct {
		name              string
		changed, modified time.Duration
		want              bool
	}{
		{"old", now - time.Second, now - time.Second, false},
		{"just written", now - time.Millisecond, now - time.Millisecond, true},
		{"its time was set back", now, time.Second, true},
		{"in the future", now - time.Second, now + time.Hour, true},
		{"whole seconds", 99 * time.Second, 99 * time.Second, true},
		{"old in whole seconds", 98 * time.Second, 98 * time.Second, false},
	} {
		if got := (index.Stat{Changed: int64(c.changed), Modified: int64(c.modified)}).Racy(int64(now)); got != c.want {
			t.Errorf("%s: got %t, want %t", c.name, got, c.want)
		}
	}
}
