package agent_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// besideWorkspace gives the agents a folder for checkpoints, as a run's own volume does.
func (r *fixture) besideWorkspace() {
	r.env = append(r.env, protocol.EnvCheckpoints+"="+r.t.TempDir())
}

// try is one attempt at a leaf, from 1, which goes on from those before it.
func try(n int32, a protocol.Assignment) protocol.Assignment {
	a.Attempt, a.Checkpoint = n, protocol.Checkpoint{Checkpoint: v1.Checkpoint{Key: "key"}, Continue: n > 1}
	return a
}

// dies runs an attempt in which a tool kills the agent.
func (r *fixture) dies(a protocol.Assignment) {
	r.t.Helper()
	w := r.start(a)
	r.Expect(w.cmd.Wait()).To(MatchError(ContainSubstring("killed")), w.stdout.String())
}

const killAgent = "kill -KILL $PPID"

// turns is a script that runs one command in each turn, and then answers.
func turns(commands ...string) string {
	var script strings.Builder
	for _, command := range commands {
		fmt.Fprintf(&script, "{tools: [{name: bash, args: {command: %q}}]}, ", command)
	}
	return "default: {turns: [" + script.String() + "{text: Done.}]}"
}

func remarks(words string) OmegaMatcher {
	return HaveField("Activity", ContainElement(HaveField("Detail", ContainSubstring(words))))
}

func TestAnAgentThatIsToldToStopKeepsTheCallInFlight(t *testing.T) {
	onEachProtocol(t, func(r *fixture, kind v1.Protocol) {
		r.besideWorkspace()
		r.answer(turns("echo 1 >> log", "echo 2 >> log"))
		w := r.prepare(try(1, prompt(kind, "Work.")))
		r.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
			if strings.HasPrefix(request.URL.Path, protocol.GatewayPath) && len(r.sent()) == 1 {
				r.Expect(w.cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
				time.Sleep(200 * time.Millisecond) // The outcome is the same if the reply comes first.
			}
			return false
		}
		r.Expect(w.cmd.Start()).To(Succeed())
		r.Expect(w.wait()).To(failWith(v1.ReasonInterrupted, "told to stop"))

		r.Expect(r.succeed(try(2, prompt(kind, "Work.")))).To(And(HaveField("AfterTurn", int32(2)), HaveField("Prompt", "Work.")))
		r.Expect(r.sent()).To(HaveLen(3))
		r.Expect(r.read("log")).To(Equal("1\n2\n"))
	})
}

func TestInterruptionsGiveNoFurtherTurns(t *testing.T) {
	r := newFixture(t)
	r.besideWorkspace()
	r.answer(turns("true", killAgent, "echo 3", "echo 4"))
	a := prompt(v1.ProtocolOpenAI, "Work.")
	a.Prompt.MaxTurns = 3
	r.dies(try(1, a))
	r.Expect(r.run(try(2, a))).To(failWith(v1.ReasonTurnLimit, "3 turns"))
	r.Expect(r.sent()).To(HaveLen(3))
}

func TestACopyIsMadeAgainWithItsEdits(t *testing.T) {
	const edit = `sed -i s/one/ONE/ shared; rm gone; chmod +x tool; rm folder/file; rmdir folder; echo now > folder; ` +
		`ln -s "$PWD/tool" link; printf '\377\0' > "$(printf 'odd\377')"; echo changed > back`
	for name, tc := range map[string]struct{ meanwhile, want string }{
		"beside another's change": {"sed -i s/five/FIVE/ shared", "ONE two three four FIVE"},
		"against one":             {"sed -i s/one/uno/ shared", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t)
			r.besideWorkspace()
			r.sh("printf 'one\\ntwo\\nthree\\nfour\\nfive\\n' > shared; mkdir folder; touch gone tool folder/file; echo same > back" + commitAll)
			r.answer(turns(edit, "echo cut >> tool; "+killAgent, "echo same > back", killAgent+" # again", `[ "$(readlink link)" = "$PWD/tool" ] && touch linked`))
			a := prompt(v1.ProtocolAnthropic, "Work.")
			a.Isolation = v1.IsolationMerge
			r.dies(try(1, a))
			r.sh(tc.meanwhile)
			r.dies(try(2, a))
			result := r.run(try(3, a))

			r.Expect(r.sent()).To(HaveLen(6))
			r.Expect(r.lastSent()).To(ContainSubstring("has been made again"))
			if tc.want == "" {
				r.Expect(result).To(failWith(v1.ReasonMergeConflict, "shared"))
				return
			}
			r.Expect(result.Failure).To(BeNil())
			r.Expect(strings.Fields(r.read("shared"))).To(Equal(strings.Fields(tc.want)))
			r.Expect(r.read("odd\377") + r.read("folder") + r.read("tool")).To(Equal("\377\x00now\n"))
			r.Expect(r.sh("test -x tool; test ! -e gone; readlink link; git status --short back linked")).To(Equal(r.dir + "/tool\n?? linked\n"))
		})
	}
}

func TestACopyIsMadeAgainWithItsStash(t *testing.T) {
	const stash = "git -c user.name=a -c user.email=a@example.com stash -q"
	r := newFixture(t)
	r.besideWorkspace()
	r.sh("echo 0 > a; echo 0 > b" + commitAll + "; echo mine > a; " + stash)
	r.answer(turns("echo 1 > a; echo new > c; "+stash+" -u", "echo 2 > b; "+stash, killAgent,
		"git stash pop -q; test $(cat a) = 0 && touch ordered", killAgent+" # again", "git stash pop -q; git stash list > left"))
	a := prompt(v1.ProtocolAnthropic, "Work.")
	a.Isolation = v1.IsolationMerge
	r.dies(try(1, a))
	r.dies(try(2, a))
	r.succeed(try(3, a))

	r.Expect(r.sh("cat a b c ordered left; git stash list | wc -l | tr -d ' '")).To(Equal("1\n2\nnew\n1\n"))
}

func TestACopyIsMadeAgainWithItsEmptyFolders(t *testing.T) {
	r := newFixture(t)
	r.besideWorkspace()
	r.sh("mkdir emptied removed unused; touch emptied/a removed/a" + commitAll)
	r.answer(turns("mkdir -p new/inner brief; rm -r removed; rmdir unused", "rm emptied/a", killAgent,
		"rmdir brief", killAgent+" # again", "find * -type d | sort > folders"))
	a := prompt(v1.ProtocolAnthropic, "Work.")
	a.Isolation = v1.IsolationMerge
	r.dies(try(1, a))
	r.dies(try(2, a))
	r.succeed(try(3, a))

	r.Expect(r.read("folders")).To(Equal("emptied\nnew\nnew/inner\n"))
}

func TestOnAUsersClaimTheCheckpointStaysOutOfTheWay(t *testing.T) {
	r := newFixture(t)
	r.answer(turns("ls -A > ../listing; git init -q; echo 1 > log", "git status --short > ../status; git clean -qfdx -e log", killAgent))
	r.dies(withFiles(1, try(1, prompt(v1.ProtocolOpenAI, "Work."))))
	result := r.succeed(withFiles(2, try(2, prompt(v1.ProtocolOpenAI, "Work."))))

	r.Expect(r.sent()).To(HaveLen(4))
	r.Expect(r.read("../listing") + r.read("../status")).To(Equal("?? log\n"))
	r.Expect(result.Change.Files).To(HaveExactElements(HaveField("Path", "log")))
}

func TestWithoutAVolumeAStepSaysThatItStartsOver(t *testing.T) {
	r := newFixture(t)
	r.answer(turns())
	r.Expect(r.succeed(try(2, prompt(v1.ProtocolOpenAI, "Work.")))).To(remarks("starting over, since turns are kept only on a volume"))
}

func TestAStepGoesOnWhenItsCheckpointCannotBeWritten(t *testing.T) {
	r := newFixture(t)
	r.write("file", "")
	r.env = append(r.env, protocol.EnvCheckpoints+"="+filepath.Join(r.dir, "file", "below"))
	r.answer(turns("true"))
	r.Expect(r.succeed(try(1, prompt(v1.ProtocolOpenAI, "Work.")))).To(remarks("the turns cannot be kept"))
}

func TestAResultThatWasNotTakenIsFound(t *testing.T) {
	for _, script := range []string{"echo ran >> log; echo out", "echo ran >> log; echo out; exit 3"} {
		r, dir := newFixture(t), t.TempDir()
		r.env = append(r.env, protocol.EnvCheckpoints+"="+dir)
		look := try(2, command(script))
		look.Checkpoint.OnlyResult = true
		r.Expect(r.run(look)).To(failWith(v1.ReasonInterrupted, "left no result"))

		r.intercept = func(out http.ResponseWriter, request *http.Request) bool {
			if request.URL.Path == protocol.ResultPath {
				out.WriteHeader(http.StatusGone)
			}
			return request.URL.Path == protocol.ResultPath
		}
		r.Expect(r.start(try(1, command(script))).cmd.Wait()).To(Succeed())
		r.intercept = nil

		found := r.run(look)
		r.Expect(found).To(And(HaveField("Output", "out\n"), remarks("its result was found")))
		r.Expect(found.Failure != nil).To(Equal(strings.Contains(script, "exit")))
		r.Expect(r.read("log")).To(Equal("ran\n"))
		r.Expect(os.ReadDir(dir)).To(BeEmpty())
	}
}

func TestAFurtherRoundOfTurnsBeginsWithTheCallsThatWereNotRun(t *testing.T) {
	onEachProtocol(t, func(r *fixture, kind v1.Protocol) {
		r.besideWorkspace()
		r.succeed(withFiles(1, command("echo 0 > log")))
		r.answer(turns("echo 1 >> log", "echo 2 >> log"))
		a := instructed(0, prompt(kind, "Work."))
		a.Prompt.MaxTurns = 2
		r.Expect(r.run(try(2, a))).To(failWith(v1.ReasonTurnLimit, "2 turns"))
		r.succeed(restoring(3))

		a = try(4, a)
		a.Checkpoint.Round, a.Files.Current = 1, true
		r.succeed(a)
		r.Expect(r.sent()).To(HaveLen(3))
		r.Expect(r.read("log")).To(Equal("0\n1\n2\n"))
	})
}

func TestAModelIsToldOnceWhatAnotherStepHasChanged(t *testing.T) {
	for _, isolation := range []v1.Isolation{v1.IsolationShared, v1.IsolationMerge} {
		r := newFixture(t)
		r.besideWorkspace()
		r.write("first", "")
		r.answer(turns("touch own", killAgent, killAgent+" # again"))
		a := prompt(v1.ProtocolOpenAI, "Work.")
		a.Isolation = isolation
		r.dies(withFiles(1, try(1, a)))
		r.succeed(withFiles(2, command("touch other")))
		r.dies(withFiles(3, try(3, a)))
		r.succeed(withFiles(4, try(4, a)))

		r.Expect(r.lastSent()).To(ContainSubstring("files: other. Read"))
		r.Expect(strings.Count(r.lastSent(), "others changed")).To(Equal(1))
	}
}
