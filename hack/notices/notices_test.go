package main

import (
	"os"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestNotices(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	files := fstest.MapFS{}
	for _, name := range []string{
		"LICENSE", "lib/COPYING", "lib/NOTICE.txt", "lib/license.go", "lib/copied/LICENSE-MIT", "lib/unused/LICENSE",
		"own/LICENSE", "own/ui/web/LICENSES.txt", "bare/NOTICE",
	} {
		files[name] = &fstest.MapFile{Data: []byte("text of " + name + "\n")}
	}
	g.Expect(os.CopyFS(dir, files)).To(Succeed())
	lib := &goModule{Path: "example.com/lib", Version: "v1.0.0", Dir: dir + "/lib"}

	g.Expect(notices([]goPackage{
		{Dir: dir + "/lib/copied", Module: lib},
		{Dir: dir + "/lib", Module: lib},
		{Dir: dir + "/go/src/fmt"},
		{Dir: dir + "/own/ui", Module: &goModule{Main: true}, EmbedFiles: []string{"web/app.js", "web/LICENSES.txt"}},
	})).To(Equal(preface + `
======== The web pages: web/LICENSES.txt

text of own/ui/web/LICENSES.txt

======== example.com/lib v1.0.0: COPYING

text of lib/COPYING

======== example.com/lib v1.0.0: NOTICE.txt

text of lib/NOTICE.txt

======== example.com/lib v1.0.0: copied/LICENSE-MIT

text of lib/copied/LICENSE-MIT
`))

	bare := goPackage{Dir: dir + "/bare", Module: &goModule{Path: "example.com/bare", Version: "v2.0.0", Dir: dir + "/bare"}}
	g.Expect(notices([]goPackage{bare})).Error().To(MatchError(ContainSubstring("example.com/bare v2.0.0 has no licence")))
}
