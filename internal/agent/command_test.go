package agent_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

const hostile = "{{input}} ${{ 1 }} $(touch pwned) `touch pwned` $HOME \\n 'single' \"double\"\r\n\ttäxt 日本 \x1b[31m\n\n"

func TestCommandOutput(t *testing.T) {
	for name, c := range map[string]struct {
		script, output string
		reason         v1.Reason
		message        string
	}{
		"success has no stderr": {script: "echo out; echo err >&2", output: "out\n"},
		"failure adds stderr":   {"printf out; echo err >&2; exit 3", "out\nerr\n", v1.ReasonCommandFailed, "exit status 3: err"},
		"names the test that failed": {
			"echo 'go: downloading a v1' >&2; printf '%s\\r\\n' '--- FAIL: TestA (0.00s)' FAIL; exit 1",
			"--- FAIL: TestA (0.00s)\r\nFAIL\r\ngo: downloading a v1\n", v1.ReasonCommandFailed, "exit status 1: --- FAIL: TestA (0.00s)",
		},
		"names a traced command that says nothing": {"echo '+ test a = b' >&2; exit 1", "+ test a = b\n", v1.ReasonCommandFailed, "exit status 1: + test a = b"},
		"passes over what make adds": {
			"echo 'a.go:3: undefined: x' >&2; echo 'make: *** [all] Error 1' >&2; exit 2",
			"a.go:3: undefined: x\nmake: *** [all] Error 1\n", v1.ReasonCommandFailed, "exit status 2: a.go:3: undefined: x",
		},
		"finds an error on stdout": {
			"echo 'npm warn old' >&2; echo checking; echo 'a.ts: error TS1'; exit 2",
			"checking\na.ts: error TS1\nnpm warn old\n", v1.ReasonCommandFailed, "exit status 2: a.ts: error TS1",
		},
		"leaves colors out of the message": {`printf '\033[1;31mno\033[0m\033[K' >&2; exit 1`, "\x1b[1;31mno\x1b[0m\x1b[K", v1.ReasonCommandFailed, "exit status 1: no"},
		"stops at the first error":         {"echo 1\nfalse\necho 2", "1\n", v1.ReasonCommandFailed, "exit status 1"},
		"keeps line numbers":               {"true\n\nno-such-program", "run: line 3: no-such-program: command not found\n", v1.ReasonCommandFailed, "127"},
		"has no input":                     {script: "cat; echo $#", output: "0\n"},
		"killed":                           {"echo before; kill -9 $$", "before\n", v1.ReasonCommandFailed, "memory"},
		"output at the limit":              {script: "head -c 8388608 /dev/zero | tr '\\0' x", output: strings.Repeat("x", protocol.MaxOutput)},
		"endless output":                   {"yes", "", v1.ReasonLimitExceeded, "8 MiB"},
		"much stderr, success":             {script: "head -c 9000000 /dev/zero >&2; echo ok", output: "ok\n"},
		"much stderr, failure": {
			"yes | head -c 9000000 >&2; echo end >&2; false",
			strings.Repeat("y\n", 1<<16) + "\n[… 8737860 bytes left out …]\n" + strings.Repeat("y\n", 1<<16-2) + "end\n", v1.ReasonCommandFailed, "exit status 1: end",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t)
			result := r.run(command(c.script))
			r.Expect(result.Output).To(Equal(c.output))
			if c.reason == "" {
				r.Expect(result.Failure).To(BeNil())
			} else {
				r.Expect(result).To(failWith(c.reason, c.message))
			}
		})
	}
}

func TestValuesStayText(t *testing.T) {
	r := newFixture(t)
	large := strings.Repeat(hostile, 20_000)
	a := command(`printf %s "$v" "$E"; printf %s "$large" > large; sh -c 'printf "[%s]" "$v"'; echo $LINENO`)
	a.Command.Values = map[string]protocol.Text{"v": text(hostile), "large": text(large)}
	a.Env = map[string]protocol.Text{"E": text(hostile)}
	r.Expect(r.succeed(a).Output).To(Equal(hostile + hostile + "[]1\n"))
	r.Expect(r.read("large")).To(Equal(large))
	r.Expect(filepath.Join(r.dir, "pwned")).NotTo(BeAnExistingFile())
}

func TestATimeoutThatIsPartlyOverLeavesOnlyTheRest(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	late := command("sleep 600")
	late.Timeout, late.Elapsed = time.Hour, time.Hour-time.Millisecond
	r.Expect(r.run(late).Failure).To(HaveValue(Equal(protocol.TimedOut(time.Hour))))
}

func TestTimeoutKeepsWhatWasPrinted(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.Expect(r.timeOut(command(`trap '' TERM; echo begun; touch "$REACHED"; sleep 600`)).Output).To(Equal("begun\n"))
}

func TestWorkdir(t *testing.T) {
	r := newFixture(t)
	r.write("sub/file", "inside")
	a := command("cat file")
	a.Workdir = "sub"
	r.Expect(r.succeed(a).Output).To(Equal("inside"))
	for _, a.Workdir = range []string{"missing", "sub/file", ".."} {
		r.Expect(r.run(a)).To(failWith(v1.ReasonSetupFailed, a.Workdir))
	}
}

func TestALocalWorkdirMayBeOutsideTheWorkspace(t *testing.T) {
	r := newFixture(t)
	r.local = true
	r.write("../other/README", "theirs")
	r.write("README", "ours")
	a := command(`cat README; echo " $HERE $ROOT $FILE"`)
	a.Env = map[string]protocol.Text{
		"HERE": {{Fact: protocol.FactReadme}}, "ROOT": {{Fact: protocol.FactReadme, AtRoot: true}},
		"FILE": {{Files: []protocol.FileRange{{Path: "README"}}}},
	}
	for _, a.Workdir = range []string{"../other", filepath.Join(r.dir, "../other")} {
		r.Expect(r.succeed(a).Output).To(And(HavePrefix("theirs theirs ours FILE"), ContainSubstring("1: ours")))
	}
	a.Workdir = "../missing"
	r.Expect(r.run(a)).To(failWith(v1.ReasonSetupFailed, "missing"))
}

func TestACommandJoinsASession(t *testing.T) {
	onEachProtocol(t, func(r *fixture, kind v1.Protocol) {
		a := command("expr 6000 + 7; expr 8000 + 9 >&2; yes | head -c 900000; exit 3")
		a.Command.KeepConversation = true
		result := r.run(a)
		r.Expect(result).To(failWith(v1.ReasonCommandFailed, "exit status 3"))
		r.Expect(len(result.Conversation.Data)).To(BeNumerically("<", 64<<10))

		r.answer(`default: {text: OK}`)
		next := prompt(kind, "Why?")
		next.Prompt.History = []protocol.Delta{*result.Conversation}
		r.succeed(next)
		r.Expect(r.lastSent()).To(MatchRegexp(`expr 6000 .*exit status 3.*6007.*8009.*Why\?`))
	})
}

func TestStepsSeeNothingOfTheAgent(t *testing.T) {
	r := newFixture(t)
	r.env = append(r.env, protocol.EnvGitCredentials+"=/secret", "MINE=kept")
	output := r.succeed(command("env")).Output
	r.Expect(output).To(ContainSubstring("MINE=kept"))
	r.Expect(output).NotTo(MatchRegexp(`BATON_|API_KEY|worker-1|run-1`))
}

// bareImage leaves the agent only the named programs, and no home.
func (r *fixture) bareImage(programs ...string) {
	bin := r.t.TempDir()
	for _, program := range programs {
		path, err := exec.LookPath(program)
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(os.Symlink(path, filepath.Join(bin, program))).To(Succeed())
	}
	r.env = append(r.env, "PATH="+bin, "HOME=/no/such/home")
}

func TestBareImages(t *testing.T) {
	r := newFixture(t)
	r.bareImage("sh")
	a := command(`echo "$v" > "$HOME/note"; read -r note < "$HOME/note"; echo "$note"; false; echo unreached`)
	a.Command.Values = map[string]protocol.Text{"v": text("it's sh")}
	r.Expect(r.run(a)).To(And(failWith(v1.ReasonCommandFailed, "status 1"), HaveField("Output", "it's sh\n")))

	a.Isolation = v1.IsolationScratch
	r.Expect(r.run(a)).To(failWith(v1.ReasonCommandFailed, "status 1"))

	r.bareImage()
	r.Expect(r.run(command("true"))).To(failWith(v1.ReasonSetupFailed, "needs sh"))
	r.answer(`default: {text: Fine.}`)
	r.Expect(r.succeed(prompt(v1.ProtocolOpenAI, "How are you?")).Output).To(Equal("Fine."))
}
