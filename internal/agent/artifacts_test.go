package agent_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/protocol"
)

func TestAStepThatTimesOutKeepsItsArtifactsAcrossAChangeOfLeader(t *testing.T) {
	r := newFixture(t)
	var requests atomic.Int32
	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path == protocol.PartPath && requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return request.URL.Path == protocol.PartPath
	}
	work := command(`echo so far > log; touch "$REACHED"; sleep 600`)
	work.Artifacts = []string{"log"}
	kept := r.timeOut(work).Artifacts
	r.Expect(kept.Files).To(ConsistOf(protocol.Artifact{Path: "log", Size: 7}))
	r.Expect(kept.Blob.Size()).To(BeEquivalentTo(7))
}

func TestTooManyArtifactsAreNotAllKept(t *testing.T) {
	r := newFixture(t)
	work := command(`seq 10001 | xargs touch`)
	work.Artifacts = []string{"."}
	kept := r.succeed(work).Artifacts
	r.Expect(kept.Files).To(HaveLen(protocol.MaxArtifacts))
	r.Expect(kept.Shortfall()).To(ContainSubstring("more than 10000 files match"))
}

func TestACacheIsSearchedOnlyAfterTheResultIsPosted(t *testing.T) {
	r, cache, states := newFixture(t), t.TempDir(), t.TempDir()
	r.env = append(r.env, protocol.EnvCacheState+"="+states)
	marks := func() []string {
		found, _ := filepath.Glob(states + "/*/unsearched-*")
		return found
	}
	var markedAtPost, written atomic.Bool
	r.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path == protocol.ResultPath {
			markedAtPost.Store(len(marks()) > 0)
		} else if strings.HasPrefix(request.URL.Path, protocol.WriteCachePath) {
			_, _ = io.Copy(io.Discard, request.Body)
			written.Store(true)
		}
		return strings.HasPrefix(request.URL.Path, "/cache/")
	}
	work := command("touch " + cache + "/a")
	work.Caches = []protocol.Cache{{Dir: cache, Key: "k"}}
	r.succeed(work)
	r.Expect(markedAtPost.Load()).To(BeTrue())
	r.Expect(marks()).To(BeEmpty())
	r.Expect(written.Load()).To(BeFalse())

	r.Expect(r.succeed(protocol.Assignment{Attempt: 8, Caches: work.Caches, SaveCaches: &protocol.SaveCaches{}}).Output).To(ContainSubstring("was saved"))
	r.Expect(written.Load()).To(BeTrue())
}
