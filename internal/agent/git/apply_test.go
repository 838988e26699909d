package git_test

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAPatchFromAnotherKindOfCheckoutApplies(t *testing.T) {
	const patch = "--- a/file\n+++ b/file\n@@ -1 +1,2 @@\n old\n+new\n"
	for name, c := range map[string]struct{ setup, want string }{
		"other line ends": {`git config core.autocrlf true; printf 'old\r\n' > file`, "old\r\nnew"},
		"the stored form": {`git config filter.up.clean 'tr A-Z a-z'; git config filter.up.smudge 'tr a-z A-Z'
			echo 'file filter=up' > .gitattributes; echo OLD > file`, "OLD\nNEW"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh("git init -q; " + c.setup)
			f.Expect(f.workspace.Apply(t.Context(), patch)).To(Succeed())
			f.Expect(f.sh("cat file")).To(Equal(c.want))
		})
	}
}
