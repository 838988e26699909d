//go:build thirdparty

// Package release makes a release with "make release", against a real registry on loopback, and
// checks it as a user would. It needs cosign, crane, helm and syft; "make test-release" brings them.
//
// A cross-compile takes minutes, so the programs for the other architecture are a small stand-in,
// unless CROSS_COMPILE is set. Both images have an empty base.
package release

import (
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const root = "../.."

var (
	otherArch    = map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	crossCompile = os.Getenv("CROSS_COMPILE") != ""
	programs     = map[string][]string{"manager": {"manager", "baton-ui"}, "agent": {"baton-agent"}}
)

func TestRelease(t *testing.T) {
	publish(t)
	t.Run("verifies as the manual says", func(t *testing.T) {
		g, dir := NewWithT(t), download(t)
		g.Expect(sh(t, dir, verification(t))).To(ContainSubstring("install.yaml: OK"))
		g.Expect(sh(t, dir, `for arch in amd64 arm64; do
			cosign verify --key cosign.pub --private-infrastructure "$(crane digest --full-ref --platform linux/$arch "$REGISTRY/agent:$VERSION")"
		done`)).Error().NotTo(HaveOccurred())
	})
	t.Run("fails to verify", testTampering)
	t.Run("images", testImages)
	t.Run("chart", testChart)
	t.Run("archive", testArchive)
}

func testTampering(t *testing.T) {
	for name, c := range map[string]struct{ change, commands, want string }{
		"its files with another key":  {"rm cosign.pub; cosign generate-key-pair", verification(t), "invalid signature"},
		"its images with another key": {"rm cosign.pub; cosign generate-key-pair", lastLine(verification(t)), "no matching"},
		"with a changed file":         {"echo >>install.yaml", verification(t), "install.yaml: FAILED"},
		"with a changed file and a checksum to match": {
			"echo >>install.yaml; shasum -a 256 install.yaml >checksums.txt", verification(t), "invalid signature",
		},
		"with a changed image": {
			`crane mutate --platform linux/amd64 --user root --tag "$REGISTRY/agent:changed" "$REGISTRY/agent:$VERSION" >images.txt`,
			lastLine(verification(t)), "no signatures found",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, dir := NewWithT(t), download(t)
			g.Expect(sh(t, dir, c.change)).Error().NotTo(HaveOccurred())
			g.Expect(sh(t, dir, c.commands)).Error().To(MatchError(ContainSubstring(c.want)))
		})
	}
}

func testImages(t *testing.T) {
	for name, commands := range programs {
		for _, arch := range []string{"amd64", "arm64"} {
			t.Run(name+" for "+arch, func(t *testing.T) {
				g, dir := NewWithT(t), t.TempDir()
				g.Expect(sh(t, dir, fmt.Sprintf(`crane export --platform linux/%s "$REGISTRY/%s:$VERSION" - | tar -x`, arch, name))).To(BeEmpty())
				for _, command := range commands {
					expectDescribed(g, filepath.Join(dir, command), arch, dir+"/licenses", name+"_"+os.Getenv("VERSION")+"_linux_"+arch)
				}
				if name == "manager" {
					expectWebLicenses(g, dir+"/licenses")
				}
			})
		}
	}
}

func testChart(t *testing.T) {
	g, dir := NewWithT(t), download(t)
	manifests, err := sh(t, dir, `helm template baton "oci://$REGISTRY/charts/baton" --version "$VERSION" --plain-http --values digests.yaml`)
	g.Expect(err).NotTo(HaveOccurred())
	for name := range programs {
		image := os.ExpandEnv("$REGISTRY/" + name + ":$VERSION")
		digest, err := sh(t, dir, "crane digest "+image)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(manifests).To(ContainSubstring(`"%s@%s"`, image, strings.TrimSpace(digest)))
	}
}

func testArchive(t *testing.T) {
	g, dir := NewWithT(t), download(t)
	name := fmt.Sprintf("baton_%s_%s_%s", os.Getenv("VERSION"), runtime.GOOS, runtime.GOARCH)
	g.Expect(sh(t, dir, fmt.Sprintf("tar -xzf %s.tar.gz; %[1]s/baton --version", name))).To(ContainSubstring(os.Getenv("VERSION")))
	expectDescribed(g, filepath.Join(dir, name, "baton"), runtime.GOARCH, filepath.Join(dir, name), name)
	expectWebLicenses(g, filepath.Join(dir, name))
}

// expectDescribed holds the notices and the SBOM against the modules that the linker put into a program.
func expectDescribed(g Gomega, program, arch, licenses, sbom string) {
	info, err := buildinfo.ReadFile(program)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(info.Settings).To(ContainElement(debug.BuildSetting{Key: "GOARCH", Value: arch}))
	if arch == runtime.GOARCH || crossCompile {
		g.Expect(info.Deps).NotTo(BeEmpty(), "only the stand-in has no dependencies")
	}
	g.Expect(read(g, licenses+"/LICENSE")).To(Equal(read(g, root+"/LICENSE")))
	notices, listed := read(g, licenses+"/NOTICES.txt"), packagesOf(g, sbom)
	g.Expect(listed).To(ContainElement("stdlib " + info.GoVersion))
	g.Expect(notices).To(ContainSubstring("The Go Authors"))
	for _, module := range info.Deps {
		g.Expect(notices).To(ContainSubstring("======== %s %s: ", module.Path, module.Version))
		g.Expect(listed).To(ContainElement(module.Path + " " + module.Version))
	}
}

func expectWebLicenses(g Gomega, licenses string) {
	bundled := read(g, root+"/internal/ui/web/third_party/LICENSES.txt")
	g.Expect(read(g, licenses+"/NOTICES.txt")).To(ContainSubstring(bundled))
	libraries := regexp.MustCompile(`(?m)^==== (.+)$`).FindAllStringSubmatch(bundled, -1)
	g.Expect(libraries).NotTo(BeEmpty())
	listed := packagesOf(g, "web_"+os.Getenv("VERSION"))
	for _, library := range libraries {
		g.Expect(listed).To(ContainElement(library[1]))
	}
}

// packagesOf returns the name and version of each package in one of the release's SBOMs.
func packagesOf(g Gomega, name string) []string {
	var sbom struct {
		Packages []struct{ Name, VersionInfo string }
	}
	g.Expect(json.Unmarshal([]byte(read(g, root+"/dist/release/"+name+".spdx.json")), &sbom)).To(Succeed())
	var packages []string
	for _, p := range sbom.Packages {
		packages = append(packages, p.Name+" "+p.VersionInfo)
	}
	return packages
}

// verification returns the manual's commands, of which the last checks the images.
func verification(t *testing.T) string {
	g := NewWithT(t)
	block := regexp.MustCompile("(?s)```sh\n(cosign verify-blob .*?)\n```").FindStringSubmatch(read(g, root+"/docs/releasing.md"))
	g.Expect(block).NotTo(BeNil(), "the manual has no commands to verify a release")
	return block[1]
}

func lastLine(text string) string { return text[strings.LastIndex(text, "\n")+1:] }
