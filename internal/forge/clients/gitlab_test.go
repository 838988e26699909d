package clients_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/test/forgetest"
)

func TestGitLab(t *testing.T) {
	runOn(t, forgetest.GitLab, onBothMocks, map[string]func(*fixture){
		"a subgroup": gitLabSubgroup, "a fork's pipeline": gitLabForkPipeline, "a signing token": gitLabSigningToken,
	})
}

func gitLabSubgroup(f *fixture) {
	host := f.Host.(*forgetest.GitLabMock)
	outside := f.repository
	f.repository = host.NewRepositoryIn("acme/team", oneFile)
	server := httptest.NewServer(f)
	f.t.Cleanup(server.Close)
	f.AddHook(f.repository, server.URL, secret)

	host.SetRole("acme/team", "member", forgetest.Writer)
	f.Expect(f.client.CanWrite(f.t.Context(), f.repository, "member")).To(BeTrue())
	f.Expect(f.client.CanWrite(f.t.Context(), outside, "member")).To(BeFalse())
	f.Expect(f.git(f.client)("ls-remote origin")).To(ContainSubstring("refs/heads/main"))

	// An issue and a merge request can have the same number.
	issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
	f.Push(maintainer, f.repository, "fix", map[string]string{"b.go": "b"})
	merge := f.OpenPullRequest(maintainer, f.repository, "fix", "Fix", "")
	f.Expect(merge.Number).To(Equal(issue.Number))
	f.put(forge.Comment{Subject: merge, Key: "k", Body: "one"})
	f.Expect(f.next(v1.EventComment)).To(And(HaveField("PullRequest", true), HaveField("Author", bot)))
	f.Expect(f.shown(issue)).To(BeEmpty())
}

func gitLabForkPipeline(f *fixture) {
	merge := f.OpenPullRequestFromFork(stranger, f.repository, "Fix", oneFile)
	sha := f.PullRequests(f.repository)[0].SHA
	f.since()
	// Only a member can run it in the project itself.
	f.FailCheck(maintainer, f.repository, sha, "test")
	f.Expect(f.since()).To(ConsistOf(And(failedCheck("test", maintainer), HaveField("Number", merge.Number), HaveField("Fork", true))))
	f.PushToFork(stranger, merge, map[string]string{"b.go": "b"})
	f.FailCheck(maintainer, f.repository, sha, "late")
	f.Expect(f.since()).To(ConsistOf(HaveField("Type", v1.EventPullRequest)))
}

func gitLabSigningToken(f *fixture) {
	const token = "whsec_c2lnbmluZyB0b2tlbg=="
	verdicts := make(chan error, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		verdicts <- f.hooks.Verify(request.Header, body, token)
	}))
	f.t.Cleanup(server.Close)
	f.AddHook(f.repository, server.URL, token)
	f.OpenIssue(maintainer, f.repository, "Bug", "")
	f.Eventually(verdicts, patience).Should(Receive(Succeed()))
}
