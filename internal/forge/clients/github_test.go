package clients_test

import (
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/test/forgetest"
)

func TestGitHub(t *testing.T) {
	runOn(t, forgetest.GitHub, onBothMocks, map[string]func(*fixture){"an App": gitHubApp, "in Actions": inGitHubActions, "checks of Apps": gitHubChecks})
}

func gitHubApp(f *fixture) {
	ctx, host := f.t.Context(), f.Host.(*forgetest.GitHubMock)
	config := forge.Config{Type: v1.ForgeGitHub, URL: f.URL()}
	config.AppID, config.AppKey = host.App()
	var err error
	f.client, err = clients.New(config)
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(f.client.Login(ctx)).To(Equal(forgetest.AppLogin))
	f.Expect(f.git(f.client)("ls-remote origin")).To(ContainSubstring("refs/heads/main"))
	issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
	f.Expect(f.put(forge.Comment{Subject: issue, Key: "k", Body: "one"})).To(Equal(f.put(forge.Comment{Subject: issue, Key: "k", Body: "two"})))

	token := func() string {
		_, password, err := f.client.GitCredentials(ctx, f.repository)
		f.Expect(err).NotTo(HaveOccurred())
		return password
	}
	first, other := token(), f.NewRepository(oneFile)
	f.Expect(token()).To(Equal(first))
	f.Expect(f.clientWith(first).DefaultBranch(ctx, other)).Error().To(MatchError(forge.ErrNotFound))
	f.Expect(f.client.DefaultBranch(ctx, other)).To(Equal("main"))
	f.Expect(f.client.DefaultBranch(ctx, host.NewRepositoryIn("others", oneFile))).Error().To(MatchError(ContainSubstring("install the GitHub App on others/")))

	host.RevokeTokens()
	f.Expect(f.client.DefaultBranch(ctx, f.repository)).To(Equal("main"))
	f.Expect(token()).NotTo(Equal(first))

	config.AppID++
	unknown, _ := clients.New(config)
	f.Expect(unknown.DefaultBranch(ctx, f.repository)).Error().To(And(MatchError(ContainSubstring("401")), Not(MatchError(forge.ErrUnavailable))))
	config.AppKey = []byte("a token")
	f.Expect(clients.New(config)).Error().To(MatchError(ContainSubstring("not an RSA key")))
}

func inGitHubActions(f *fixture) {
	f.client = f.clientWith(f.Host.(*forgetest.GitHubMock).ActionsToken(f.repository))
	f.Expect(f.client.Login(f.t.Context())).To(Equal(forgetest.ActionsLogin))
	issue := f.OpenIssue(maintainer, f.repository, "Bug", "")
	f.put(forge.Comment{Subject: issue, Key: "k", Body: "one"})
	f.put(forge.Comment{Subject: issue, Key: "k", Body: "two"})
	f.Expect(f.shown(issue)).To(ConsistOf(forgetest.Comment{Author: forgetest.ActionsLogin, Body: "two"}))
}

func gitHubChecks(f *fixture) {
	host := f.Host.(*forgetest.GitHubMock)
	f.Push(maintainer, f.repository, "fix", oneFile)
	pulls := map[string]v1.Subject{
		maintainer: f.OpenPullRequest(bot, f.repository, "fix", "Fix", ""),
		stranger:   f.OpenPullRequestFromFork(stranger, f.repository, "Fix", oneFile),
	}
	f.since()
	for pusher, pull := range pulls {
		host.FailAppCheck("github-actions", pull, "lint", "test")
		host.FailAppCheck("scanner", pull, "scan")
		f.Expect(f.since()).To(And(
			HaveExactElements(failedCheck("CI", pusher), failedCheck("scan", pusher)),
			HaveEach(And(HaveField("Number", pull.Number), HaveField("Base", "main"), HaveField("Fork", pusher == stranger))),
		))
	}
}
