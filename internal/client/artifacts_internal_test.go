package client

import "testing"

func TestOnlyNamesInsideTheFolderAreWritten(t *testing.T) {
	for name, want := range map[string]bool{
		"a[0]/b#2/.github/a..b": true,
		"a/../b/file":           false,
		"a//etc/passwd":         false,
		"a/":                    false,
		"a/.GIT/config":         false,
		"a/.git":                false,
	} {
		if got := isSafeName(name); got != want {
			t.Errorf("isSafeName(%q) = %t", name, got)
		}
	}
}
