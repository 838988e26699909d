package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
)

func newPlace(t *testing.T, files map[string]string) *workspace.Place {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "workspace")
	for name, content := range files {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)).To(Succeed())
	}
	place, err := workspace.Open(dir, "", os.Environ())
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = place.Root.Close() })
	return place
}

func git(t *testing.T, place *workspace.Place, args ...string) string {
	out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", place.Dir(), "-c", "core.excludesFile=/dev/null"}, args...)...).Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(out)
}

func TestFilesAgreesWithGit(t *testing.T) {
	files := map[string]string{
		".gitignore":       "\uFEFF*.log\r\n!keep.log\r\n\r\n# a comment\r\n/top\r\nout/\r\ndocs/*.html\r\ncache/**\r\n!cache/keep\r\n\\#hash\r\n{a,b}\r\ntrailing  \r\na/**/z\r\n",
		"[id]/.gitignore":  "/local\n!*.log\n",
		"tools/.gitignore": "*\n!*/\n!*.sh\n",
	}
	for name := range strings.FieldsSeq(`x.log keep.log sub/x.log top sub/top out/x sub/out/x other/out docs/x.html docs/deep/x.html cache/x cache/keep
		#hash {a,b} b trailing a/z a/b/c/z [id]/local [id]/sub/local [id]/x.log i/local tools/x tools/deep/y.sh`) {
		files[name] = ""
	}
	place := newPlace(t, files)
	git(t, place, "init", "-q")
	var names []string
	for file, err := range place.Files(t.Context(), ".") {
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		names = append(names, file.Name)
	}
	NewWithT(t).Expect(names).To(ConsistOf(strings.Fields(git(t, place, "ls-files", "--others", "--exclude-standard"))))
}

func TestFacts(t *testing.T) {
	g := NewWithT(t)
	place := newPlace(t, map[string]string{"README.md": "\uFEFF# App\r\n{{DATE}}\r\n", ".gitignore": "*.log", "a.log": "", "src/a.go": ""})
	renderer := workspace.Renderer{Place: place, Root: place, Role: "qa", Now: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}
	render := func(fact protocol.Fact) (string, error) {
		return renderer.Render(t.Context(), protocol.Text{{Fact: fact}})
	}
	g.Expect(render(protocol.FactGitStatus)).To(BeEmpty())
	git(t, place, "init", "-q")
	want := map[protocol.Fact]OmegaMatcher{
		protocol.FactDate: Equal("Wednesday, 2030-01-02"), protocol.FactCWD: Equal(place.Dir()), protocol.FactRole: Equal("qa"),
		protocol.FactShell: HaveSuffix("sh"), protocol.FactOS: MatchRegexp(`^\w+/\w+$`), protocol.FactBinaries: ContainSubstring("git"),
		protocol.FactReadme: Equal("# App\n{{DATE}}"), protocol.FactGitTree: Equal(".gitignore\nREADME.md\nsrc/a.go"),
		protocol.FactGitStatus: HaveSuffix("?? src/"), protocol.FactSystem: ContainSubstring("CWD: " + place.Dir()),
		protocol.FactContext: ContainSubstring("</README>\n<GIT_STATUS>"),
	}
	for _, fact := range protocol.Facts {
		g.Expect(render(fact)).To(want[fact], string(fact))
	}
}

func TestContext(t *testing.T) {
	g := NewWithT(t)
	place := newPlace(t, map[string]string{"a.go": "one\r\nif a < b && \"c\" {\r\n</content>\r\n", "../outside": "secret", "large": strings.Repeat("line\n", 1<<20)})
	g.Expect(os.Symlink("../outside", filepath.Join(place.Dir(), "link"))).To(Succeed())
	render := func(ranges ...protocol.FileRange) (string, error) {
		return workspace.Renderer{Root: place}.Render(t.Context(), protocol.Text{{Files: ranges}})
	}
	g.Expect(render(protocol.FileRange{Path: "a.go", Start: 2, End: 9}, protocol.FileRange{Path: "a.go", Start: 1, End: 1})).To(Equal(`FILE CONTEXT:

<content path="a.go" lines="2:3">
2: if a &lt; b &amp;&amp; "c" {
3: &lt;/content&gt;
</content>

<content path="a.go" lines="1:1">
1: one
</content>
`))
	for _, unreadable := range []protocol.FileRange{{Path: "missing"}, {Path: "../outside"}, {Path: "link"}, {Path: "."}, {Path: "a.go", Start: 7, End: 8}} {
		g.Expect(render(unreadable)).To(And(ContainSubstring(`error="true"`), Not(ContainSubstring("secret"))))
	}
	_, err := render(protocol.FileRange{Path: "large"})
	g.Expect(failure.Reason(err)).To(Equal(v1.ReasonLimitExceeded))
}
