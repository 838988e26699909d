package cmd_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// list prints a format for each package that a program links, when it is built as the Makefile builds it.
func list(t *testing.T, format, program string) []string {
	g := NewWithT(t)
	makefile, err := os.ReadFile("../Makefile")
	g.Expect(err).NotTo(HaveOccurred())
	tags := regexp.MustCompile(`(?m)^BUILD_TAGS := (.+)$`).FindSubmatch(makefile)
	g.Expect(tags).NotTo(BeNil())
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-tags", string(tags[1]), "-f", format, program).Output()
	g.Expect(err).NotTo(HaveOccurred())
	return strings.Split(string(out), "\n")
}

func TestAProgramLinksNoLargeLibraryThatItCanDoWithout(t *testing.T) {
	const buckets = `gocloud.dev/|cloud.google.com/go/storage|google.golang.org/(api|genai|grpc)`
	for program, unwanted := range map[string]string{
		// The agent goes into every Pod. Credentials for the clouds belong in the gateway.
		"./baton-agent": buckets + `|github.com/(aws|Azure|prometheus|google/cel-go)/|cloud.google.com/|google.golang.org/|` +
			`go.opentelemetry.io/|charm.land/|k8s.io/client-go/|sigs.k8s.io/controller-runtime`,
		"./baton":    buckets,
		"./baton-ui": buckets,
		"./manager":  `github.com/(envoyproxy|openai|anthropics|modelcontextprotocol)/|google.golang.org/grpc/xds|golang.org/x/net/trace`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			NewWithT(t).Expect(list(t, "{{.ImportPath}}", program)).To(And(
				ContainElement("baton.dev/baton/internal/protocol"), Not(ContainElement(MatchRegexp("^(%s)", unwanted)))))
		})
	}
}

// A template calls methods by name, so the linker must keep all that are exported. That adds a quarter
// or more to a program.
func TestNoProgramUsesGosTemplates(t *testing.T) {
	imports := list(t, `{{if and .Module .Module.Main}}{{.ImportPath}} {{.Imports}}{{end}}`, "./...")
	NewWithT(t).Expect(imports).To(And(
		ContainElement(HavePrefix("baton.dev/baton/internal/team ")), Not(ContainElement(MatchRegexp(`\b(text|html)/template\b`)))))
}
