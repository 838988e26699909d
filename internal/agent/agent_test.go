package agent_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent"
	"baton.dev/baton/internal/protocol"
)

// stumble answers the first requests to each path with the given statuses. Zero breaks the connection.
func (r *fixture) stumble(statuses map[string][]int) {
	var mu sync.Mutex
	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		left := statuses[request.URL.Path]
		if len(left) == 0 {
			return false
		}
		statuses[request.URL.Path] = left[1:]
		if left[0] == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(left[0])
		return true
	}
}

func TestKeepsAskingAndPosting(t *testing.T) {
	r := newFixture(t)
	r.stumble(map[string][]int{protocol.WorkPath: {503, 204, 0, 204, 500}, protocol.ResultPath: {0, 503, 502}})
	r.Expect(r.succeed(command("echo once >> log; cat log")).Output).To(Equal("once\n"))
}

func TestFinalAnswersOfTheBroker(t *testing.T) {
	for _, c := range []struct {
		path         string
		status, exit int
	}{{protocol.WorkPath, 410, 0}, {protocol.WorkPath, 401, 1}, {protocol.ResultPath, 410, 0}, {protocol.ResultPath, 400, 1}} {
		r := newFixture(t)
		r.stumble(map[string][]int{c.path: {c.status}})
		w := r.start(command("true"))
		_ = w.cmd.Wait()
		r.Expect(w.cmd.ProcessState.ExitCode()).To(Equal(c.exit), "%+v", c)
		r.Expect(w.result.Load()).To(BeNil())
		r.Expect(w.stdout.String()).To(BeEmpty())
	}
}

func TestASpareStopsQuietly(t *testing.T) {
	r := newFixture(t)
	asked := make(chan struct{})
	r.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
		close(asked)
		<-request.Context().Done()
		return true
	}
	w := r.start(command("true"))
	<-asked
	r.Expect(w.cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
	r.Expect(w.cmd.Wait()).To(Succeed())
	r.Expect(w.stderr.String()).To(BeEmpty())
}

func TestOneConnectionAndOnlyActivityOnStdout(t *testing.T) {
	r := newFixture(t)
	r.answer(`default: {turns: [{tools: [{name: bash, args: {command: "echo noise\n# \e[2Jred"}}]}, {text: Done.}]}`)
	w := r.start(prompt(v1.ProtocolAnthropic, "Go."))
	result := w.wait()
	r.Expect(w.connections.Load()).To(BeEquivalentTo(1))

	var printed protocol.Log
	protocol.ReadActivity(strings.NewReader(w.stdout.String()), func(line protocol.Activity) { printed = append(printed, line) })
	r.Expect(printed).To(HaveLen(strings.Count(w.stdout.String(), "\n")))
	r.Expect(printed).To(Equal(result.Activity))
	r.Expect(printed).To(ConsistOf(And(HaveField("Attempt", int32(7)), HaveField("Tool", "bash"), HaveField("Detail", "echo noise # red"))))
}

func TestInstall(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	target := filepath.Join(dir, "baton-agent")
	g.Expect(os.WriteFile(target, []byte("another version"), 0o600)).To(Succeed())
	g.Expect(agent.Install(dir)).To(Succeed())
	installed, err := os.Stat(target)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(agent.Install(dir)).To(Succeed())
	again, err := os.Stat(target)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.SameFile(installed, again)).To(BeTrue(), "the same version is not copied again")
	g.Expect(os.ReadDir(dir)).To(HaveLen(1))
	g.Expect(installed.Mode().Perm()).To(BeEquivalentTo(0o755))
	g.Expect(os.Stat(os.Args[0])).To(HaveField("Size()", installed.Size()))
	g.Expect(agent.Install(filepath.Join(dir, "new"))).To(Succeed())
	g.Expect(agent.Install(filepath.Join(target, "below a file"))).To(MatchError(ContainSubstring("not a directory")))
}

func TestAFailedInstallLeavesNoOtherVersion(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	target := filepath.Join(dir, "baton-agent")
	g.Expect(os.WriteFile(target, []byte("another version"), 0o700)).To(Succeed())
	g.Expect(os.MkdirAll(filepath.Join(target+".partial", "in the way"), 0o700)).To(Succeed())
	g.Expect(agent.Install(dir)).NotTo(Succeed())
	g.Expect(target).NotTo(BeAnExistingFile())
}
