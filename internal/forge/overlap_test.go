package forge

import "testing"

func TestOverlap(t *testing.T) {
	for patterns, want := range map[[2]string]bool{
		{"acme/app", "ACME/App"}:       true,
		{"acme/app", "acme/web"}:       false,
		{"acme/app", "acme/*"}:         true,
		{"acme/*", "other/*"}:          false,
		{"acme/*", "*/app"}:            true,
		{"acme/*", "acme/group/app"}:   false,
		{"acme/**", "acme/group/app"}:  true,
		{"acme/app/**", "acme/app"}:    false,
		{"**", "acme/app"}:             true,
		{"acme/web-*", "acme/*-api"}:   true,
		{"acme/web-*", "acme/app-*"}:   false,
		{"acme/*-ui", "acme/*-api"}:    false,
		{"acme/a*x*z", "acme/ab*y*yz"}: true,
		{"acme", "**"}:                 false,
	} {
		if a, b := patterns[0], patterns[1]; Overlap(a, b) != want || Overlap(b, a) != want {
			t.Errorf("Overlap of %q and %q is not %t", a, b, want)
		}
	}
}
