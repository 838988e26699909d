package forge

import "testing"

func TestMatch(t *testing.T) {
	for _, tc := range []struct {
		pattern, repository string
		want                bool
	}{
		{"acme/app", "ACME/App", true},
		{"acme/app", "acme/app2", false},
		{"acme/*", "acme/app", true},
		{"acme/*", "acme/team/app", false},
		{"acme/*", "acme2/app", false},
		{"acme/web-*", "acme/web-shop", true},
		{"acme/**", "acme/team/app", true},
		{"acme/team/**", "acme/team", false},
		{"**", "acme/team/app", true},
		{"acme/**/app", "acme/team/app", false},
		{"acme/**", "acme/../other/app", false},
		{"acme/**", "acme/app/-/raw", false},
		{"acme/*", "acme/app%2f..", false},
		{"acme/*", "acme/app.git", false},
		{"acme/[a-z]", "acme/a", false},
		{"", "acme/app", false},
	} {
		if got := Match(tc.pattern, tc.repository); got != tc.want {
			t.Errorf("Match(%q, %q) = %t", tc.pattern, tc.repository, got)
		}
	}
}
