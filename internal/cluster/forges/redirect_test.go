package forges_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/forge"
)

func TestNoCallFollowsARepositoryOutOfItsGrant(t *testing.T) {
	g := NewWithT(t)
	var followed atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		followed.CompareAndSwap(false, strings.HasPrefix(request.URL.Path, "/other/"))
		http.Redirect(w, request, "/other/app", http.StatusTemporaryRedirect)
	}))
	defer site.Close()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "git"}, Data: map[string][]byte{"token": []byte("a-token")}}
	registry := forges.Registry{Cache: fake.NewFakeClient(secret), Namespace: "home"}
	for _, kind := range []v1.ForgeType{v1.ForgeGitHub, v1.ForgeGitLab, v1.ForgeGitea} {
		connection, err := registry.Open(t.Context(), &v1.Forge{Spec: v1.ForgeSpec{
			Type: kind, URL: site.URL, Token: &v1.OperatorSecret{SecretRef: v1.SecretKeyRef{Name: "git", Key: "token"}},
		}})
		g.Expect(err).NotTo(HaveOccurred())
		_, err = connection.OpenPullRequest(t.Context(), forge.PullRequest{Repository: "acme/app", Branch: "fix", Target: "main", Title: "Fix"})
		g.Expect(err).To(MatchError(ContainSubstring("a grant follows no redirect")), string(kind))
		g.Expect(followed.Load()).To(BeFalse())
	}
}
