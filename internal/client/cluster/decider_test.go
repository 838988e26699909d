package cluster

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestAWatchOfWaitsStartsAgainOnceForANewRole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, granted := NewWithT(t), time.Now().Add(time.Minute)
		decider := mockServer(func(resource string) answer {
			if resource == "selfsubjectreviews" {
				return answer{http.StatusCreated, `{"status": {"userInfo": {"username": "ann"}}}`}
			}
			return answer{http.StatusCreated, fmt.Sprintf(`{"status": {"allowed": %t}}`, time.Now().After(granted))}
		}).connect(g).Decider()
		run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, Status: v1.WorkflowRunStatus{Waits: []v1.Wait{{ID: 1}}}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()

		var offered []int
		g.Expect(decider.Follow(ctx, func(ctx context.Context) error {
			waits, err := decider.Waits(ctx, run)
			g.Expect(err).NotTo(HaveOccurred())
			offered = append(offered, len(waits))
			<-ctx.Done()
			return ctx.Err()
		})).To(MatchError(context.DeadlineExceeded))
		g.Expect(offered).To(Equal([]int{0, 1}))
	})
}
