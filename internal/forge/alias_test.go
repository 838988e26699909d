package forge_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/forge"
)

func TestResolveAlias(t *testing.T) {
	for _, c := range []struct{ remote, hostName, site string }{
		{"git@work:acme/app.git", "github.com", "https://github.com"},
		{"git@github.com-work:acme/app.git", "ssh.github.com", "https://github.com"},
		{"ssh://git@me.gitlab.com/acme/app", "gitlab.com", "https://gitlab.com"},
		{"git@gitlab.example-me:acme/app", "gitlab.example", "https://gitlab.example"},
		{"git@gitlab.example:acme/app", "localhost", "https://gitlab.example"},
		{"git@gitlab.example:acme/app", "", "https://gitlab.example"},
		{"https://gitlab/acme/app", "github.com", "https://gitlab"},
	} {
		project, err := forge.Find(forge.ResolveAlias(c.remote, func(string) string { return c.hostName }), "")
		NewWithT(t).Expect(project, err).To(HaveField("Site()", c.site), c.remote)
	}
}
