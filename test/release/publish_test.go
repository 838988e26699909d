//go:build thirdparty

package release

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// publish makes a release with a new key, and sets REGISTRY and VERSION for the commands that follow.
func publish(t *testing.T) {
	g, keys, base := NewWithT(t), t.TempDir(), t.TempDir()
	t.Cleanup(func() {
		// Neither the stand-ins nor what a throwaway key has signed may pass for a release.
		g.Expect(sh(t, root, "rm -rf dist/release dist/"+otherArch)).Error().NotTo(HaveOccurred())
	})
	g.Expect(sh(t, root, "go list -deps ./cmd/... ./hack/...")).Error().NotTo(HaveOccurred(), "downloading the modules")
	forbidOtherHosts(t)
	t.Setenv("REGISTRY", serveRegistry(t)+"/baton")
	t.Setenv("VERSION", regexp.MustCompile(`appVersion: (.+)`).FindStringSubmatch(read(g, root+"/charts/baton/Chart.yaml"))[1])
	t.Setenv("COSIGN_PASSWORD", "a password")
	t.Setenv("COSIGN_KEY", keys+"/cosign.key")
	g.Expect(sh(t, keys, "cosign generate-key-pair")).Error().NotTo(HaveOccurred())

	// With -trimpath, every package would be compiled once more.
	release := fmt.Sprintf("make release DIST_GOFLAGS= PLATFORMS=%s/%s MANAGER_BASE=%s AGENT_BASE=%[3]s", runtime.GOOS, runtime.GOARCH, base)
	if !crossCompile {
		release += " PREBUILT=" + otherArch
		g.Expect(sh(t, root, fmt.Sprintf(`for program in manager baton-ui baton-agent; do
			GOOS=linux GOARCH=%s go build -o dist/%[1]s/$program ./test/release/testdata/standin
		done`, otherArch))).Error().NotTo(HaveOccurred())
	}
	g.Expect(sh(t, root, "COSIGN_PASSWORD=wrong "+release)).Error().To(MatchError(ContainSubstring("decrypt")))
	g.Expect(sh(t, root, `crane catalog "${REGISTRY%/*}"`)).To(BeEmpty())
	g.Expect(sh(t, root, release)).Error().NotTo(HaveOccurred())
}

// forbidOtherHosts fails the test at any request that is not for loopback. The tools are Go
// programs, and so send all of those to the proxy.
func forbidOtherHosts(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a tool has tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": ""} {
		t.Setenv(name, value)
		t.Setenv(strings.ToLower(name), value)
	}
}

// serveRegistry returns the address of a new registry.
func serveRegistry(t *testing.T) string {
	g := NewWithT(t)
	registry := exec.CommandContext(t.Context(), "crane", "registry", "serve", "--address", "127.0.0.1:0")
	pipe, err := registry.StderrPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(registry.Start()).To(Succeed())
	t.Cleanup(func() { _ = registry.Wait() })
	log := bufio.NewReader(pipe)
	line, _ := log.ReadString('\n')
	_, port, serving := strings.Cut(strings.TrimSpace(line), "serving on port ")
	g.Expect(serving).To(BeTrue(), line)
	go func() { _, _ = log.WriteTo(io.Discard) }()
	return "127.0.0.1:" + port
}

// download returns a new folder with the release's files and the public key.
func download(t *testing.T) string {
	dir := t.TempDir()
	NewWithT(t).Expect(sh(t, root, `cp dist/release/* "${COSIGN_KEY%.key}.pub" `+dir)).To(BeEmpty())
	return dir
}

// sh returns a script's standard output. The error, if there is one, includes all that it printed.
func sh(t *testing.T, dir, script string) (string, error) {
	// The test's context has ended by the time of its cleanup.
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "bash", "-euo", "pipefail", "-c", script)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %s\n%s%s", script, err.Error(), out, &stderr)
	}
	return string(out), nil
}

func read(g Gomega, path string) string {
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}
