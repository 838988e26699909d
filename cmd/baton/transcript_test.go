package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
)

type transcript []client.TranscriptEntry

func (f *fixture) transcript(args ...string) (entries transcript) {
	f.Helper()
	printed := f.baton(0, append([]string{"logs", "--transcript", "--format", "jsonl"}, args...)...)
	for decoder := json.NewDecoder(&printed.stdout); decoder.More(); {
		var entry client.TranscriptEntry
		f.must(decoder.Decode(&entry))
		entries = append(entries, entry)
	}
	return entries
}

// of joins the contents of the entries of one type.
func (t transcript) of(kind protocol.EntryType) string {
	var all strings.Builder
	for _, entry := range t {
		if entry.Type == kind {
			all.WriteString(entry.Contents())
		}
	}
	return all.String()
}

func TestATranscriptHasBothStreamsExactly(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- name: build
  secrets: {TOKEN: {}}
  run: |
    printf 'caf\351 \000\033[2J\r\n'
    echo 'warning: old' >&2
    printf %s "${TOKEN:0:9}" >&2; sleep 0.2; echo "${TOKEN:9}" >&2
- {name: long, run: "seq 300000; seq 400000 >&2"}`))
	f.env = append(f.env, "TOKEN=tok-0123456789abcdef")
	shown := f.baton(0, "run", "flow.yaml").says("╭ build", "warning: old", "[masked:TOKEN]", "╰ ✓ build")
	readable := f.baton(0, "logs", f.run(), "build", "--transcript").prints("╭ build", "command", "printf", `caf\xe9 \u0000\u001b[2J`, "╰ build Succeeded")
	if all := shown.stderr.String() + readable.stdout.String(); strings.Contains(all, "tok-01234") || strings.Contains(all, "\x1b") {
		t.Errorf("showed a secret or a control character:\n%s", all)
	}
	build := f.transcript(f.run(), "build")
	f.equal(build.of(protocol.EntryStdout), "caf\xe9 \x00\x1b[2J\r\n")
	f.equal(build.of(protocol.EntryStderr), "warning: old\n[masked:TOKEN]\n")

	long := f.transcript(f.run(), "long")
	for kind, count := range map[protocol.EntryType]int{protocol.EntryStdout: 300000, protocol.EntryStderr: 400000} {
		var want strings.Builder
		for n := range count {
			fmt.Fprintln(&want, n+1)
		}
		if got := long.of(kind); got != want.String() {
			t.Errorf("%s has %d bytes, want %d", kind, len(got), want.Len())
		}
	}
	f.baton(1, "logs", f.run(), "biuld", "--transcript").says("no attempt at biuld", "build")
	f.baton(2, "logs", f.run(), "build").says("only with --transcript")
}

func TestATranscriptHasEachCallWholeAndNoEarlierStep(t *testing.T) {
	long := "echo " + strings.Repeat("x", 500) + "; exit 3"
	f := newFixture(t, "flow.yaml", flow(`
defaults: {role: worker, session: s}
roles: {worker: {system: Be brief., maxTurns: 2}}
steps:
- {name: first, prompt: Look around.}
- {name: second, prompt: Go on.}`), "script.yaml", `
replies:
- step: first
  turns:
  - {text: Looking., tools: [{name: bash, args: {command: "`+long+`"}}, {name: bash, args: {command: echo fine}}, {name: read, args: {path: missing}}]}
  - {text: Seen.}
- step: second
  turns: [{tools: [{name: bash, args: {command: echo one}}]}, {tools: [{name: bash, args: {command: echo two}}]}]`)
	f.baton(1, "run", "flow.yaml", "--script", "script.yaml")
	f.baton(0, "logs", f.run(), "--transcript").prints(
		"╭ first", "system", "Be brief.", "user", "Look around.", "assistant", "Looking.",
		"▸ bash", "command: "+long, "✗ bash failed", strings.Repeat("x", 500), "exit status 3", "✓ bash", "fine", "✗ read failed", "Seen.", "╰ first Succeeded",
		"╭ second", "Go on.", "echo one", "✓ bash", "not run", "echo two", "╰ second Failed · TurnLimit")
	second := f.transcript(f.run(), "second")
	f.equal(second.of(protocol.EntryUser)+second.of(protocol.EntryAssistant)+second.of(protocol.EntryResult), "Go on.one\n")
}

func TestATranscriptHasEachTurnOfAStoppedStepOnce(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			f := newFixture(t, "flow.yaml", workFlow(""))
			f.serveTurns(0)
			f.hook(`exec sleep 600 > "$HOME/alive"`)
			f.interrupt(signal, runWork...)
			f.baton(0, "resume", f.run())
			all := f.transcript(f.run())
			f.inOrder(all.of(protocol.EntryCall)+all.of(protocol.EntryAssistant), "echo 1", "echo 2", "echo 3", "echo 4", "Done.")
			f.equal(fmt.Sprint(strings.Count(all.of(protocol.EntryCall), "echo 1"), strings.Count(all.of(protocol.EntryUser), "Work.")), "1 1")
			f.inOrder(all.of(protocol.EntryResult), "outcome of this call is unknown")
		})
	}
}

func TestACommandIsLiveAndKeptWhenItIsInterrupted(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps: [{name: build, run: "trap 'echo cleaning up; exit 1' TERM; echo compiling >&2; sleep 600 & wait"}]`))
	f.env = append(f.env, "GITHUB_TOKEN=ghp_0123456789abcdef") // The line ends as this begins.
	run := f.command("run", "flow.yaml")
	run.Stderr = nil
	stderr, err := run.StderrPipe()
	f.must(err)
	f.must(run.Start())
	(&stream{fixture: f, from: stderr}).await("│ compiling")
	follower := f.command("logs", f.run(), "--follow")
	followed := follower.watch()
	followed.await("│ compiling")

	f.must(run.Process.Signal(syscall.SIGINT))
	_, _ = io.Copy(io.Discard, io.MultiReader(stderr, followed.from))
	run.exits(130)
	follower.exits(0)
	f.baton(0, "logs", f.run(), "--transcript").prints("stderr", "compiling", "stdout", "cleaning up", "cut")
}
