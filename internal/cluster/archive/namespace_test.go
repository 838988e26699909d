package archive_test

import (
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"gocloud.dev/blob/memblob"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
)

func onDay(day int) time.Time { return time.Date(2027, 1, day, 0, 0, 0, 0, time.UTC) }

func namespaceOf(day int, inherit string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: "team", CreationTimestamp: metav1.NewTime(onDay(day)), Annotations: map[string]string{archive.AnnotationInherit: inherit},
	}}
}

func clusterWith(g Gomega, objects ...client.Object) client.Reader {
	scheme := runtime.NewScheme()
	g.Expect(corev1.AddToScheme(scheme)).To(Succeed())
	g.Expect(v1.AddToScheme(scheme)).To(Succeed())
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
}

func TestANamespaceDoesNotFindTheRunsOfAnEarlierOne(t *testing.T) {
	endedOn := func(day int, origin types.UID) *v1.WorkflowRun {
		return &v1.WorkflowRun{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "nightly", UID: origin},
			Status:     v1.WorkflowRunStatus{Phase: v1.PhaseSucceeded, FinishedAt: new(metav1.NewMicroTime(onDay(day)))},
		}
	}
	for name, c := range map[string]struct {
		cluster []client.Object
		// found has the origins that can be asked for, where none stands for the latest.
		found  []types.UID
		listed int
	}{
		"the same namespace": {[]client.Object{namespaceOf(1, "")}, []types.UID{"", "old", "new"}, 2},
		"one between":        {[]client.Object{namespaceOf(3, "")}, []types.UID{"", "new"}, 1},
		"a later one":        {[]client.Object{namespaceOf(5, "false")}, nil, 0},
		"a restored run":     {[]client.Object{namespaceOf(5, ""), endedOn(2, "old")}, []types.UID{"old"}, 0},
		"one that inherits":  {[]client.Object{namespaceOf(5, "true")}, []types.UID{"", "old", "new"}, 2},
		"none":               {nil, []types.UID{"", "old", "new"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			g, ctx, bucket := NewWithT(t), t.Context(), archive.New(memblob.OpenBucket(nil), logr.Discard())
			bucket.Cluster = clusterWith(g, c.cluster...)
			g.Expect(bucket.Put(ctx, endedOn(2, "old"), nil)).To(Succeed())
			g.Expect(bucket.Put(ctx, endedOn(4, "new"), nil)).To(Succeed())

			var found []types.UID
			for _, origin := range []types.UID{"", "old", "new"} {
				if _, err := bucket.Run(ctx, archive.ID{Namespace: "team", Name: "nightly", Origin: origin}); err != nil {
					g.Expect(err).To(MatchError(archive.ErrNotFound))
				} else {
					found = append(found, origin)
				}
			}
			g.Expect(found).To(Equal(c.found))
			for _, namespace := range []string{"team", ""} {
				query := archive.Query{Namespace: namespace, Limit: 10, Skip: func(archive.ID) bool { return false }}
				g.Expect(bucket.List(ctx, query)).To(HaveField("Items", HaveLen(c.listed)))
			}
		})
	}
}

func TestANamespaceDoesNotFindTheCachesOfAnEarlierOne(t *testing.T) {
	g, ctx, bucket := NewWithT(t), t.Context(), archive.New(memblob.OpenBucket(nil), logr.Discard())
	caches := bucket.Caches("team", "build", "https://git.example/app")
	bucket.Cluster = clusterWith(g, namespaceOf(1, ""))
	g.Expect(caches.Write(ctx, "key", "index", []byte("saved"))).To(Succeed())
	g.Expect(caches.Read(ctx, "key", "index")).To(BeEquivalentTo("saved"))
	bucket.Cluster = clusterWith(g, namespaceOf(2, ""))
	g.Expect(caches.Read(ctx, "key", "index")).To(BeNil())
}
