package archive_test

import (
	"context"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"gocloud.dev/blob/memblob"

	"baton.dev/baton/internal/cluster/archive"
)

func TestACallerThatGivesUpKeepsNoOtherFromTheBucket(t *testing.T) {
	g, bucket := NewWithT(t), archive.New(memblob.OpenBucket(nil), logr.Discard())
	parts := &archive.Parts{Archive: bucket, ID: archive.ID{Namespace: "team", Name: "run", Origin: "uid"}}
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	g.Expect(parts.Put(expired, "a", []byte("a"))).NotTo(Succeed())
	g.Expect(parts.Put(t.Context(), "b", []byte("b"))).To(Succeed())
}

func TestACacheStaysInItsNamespace(t *testing.T) {
	g, bucket := NewWithT(t), archive.New(memblob.OpenBucket(nil), logr.Discard())
	g.Expect(bucket.Caches("team", "build", "app").Write(t.Context(), "key", "index", []byte("x"))).To(Succeed())
	g.Expect(bucket.Caches("team", "build", "app").Read(t.Context(), "key", "index")).To(BeEquivalentTo("x"))
	g.Expect(bucket.Caches("other", "build", "app").Read(t.Context(), "key", "index")).To(BeNil())
}
