package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// terminal is the user's side of a pseudo-terminal.
type terminal struct {
	*stream
	keys *os.File
}

// onTerminal starts the process with a terminal for its standard output and error.
func (p *process) onTerminal() terminal {
	d := p.desk
	d.Helper()
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	d.must(err)
	d.Cleanup(func() { _ = user.Close() })
	d.must(unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	d.must(err)
	program, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	d.must(err)

	p.Stdout, p.Stderr = program, program
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	d.must(p.Start())
	d.must(program.Close())
	return terminal{&stream{desk: d, from: user}, user}
}

func (t terminal) press(keys string) {
	t.desk.Helper()
	_, err := t.keys.WriteString(keys)
	t.desk.must(err)
}

func TestATerminalAsksEvenWhenTheInputWasPiped(t *testing.T) {
	d := newDesk(t, "script.yaml", "default: {text: 'ASK: which?'}", "flow.yaml", flow(`
steps:
- {name: plan, prompt: "{{input}}", signals: {ask: "ASK:"}}
- {name: use, approval: {message: "Use {{plan}}?"}, run: "echo {{plan}} > log"}
- {name: last, approval: {}, run: "true"}`))
	run := d.command("run", "flow.yaml", "--script", "script.yaml")
	run.Stdin = strings.NewReader("piped")
	screen := run.onTerminal()

	screen.await("Your answer")
	screen.press("blue\n")
	screen.await("Use blue?")
	screen.await("Approve?")
	screen.press("perhaps\n")
	screen.await("Approve?")
	screen.press("y\n")
	screen.await("Approve?")
	screen.press("\x04")
	screen.await("baton approve")
	run.exits(3)
	d.equal(d.read("log"), "blue\n")
}

func TestForeignTextNeverActsOnTheTerminal(t *testing.T) {
	const hostile = `\e]0;title\a \e[2J \u009b2J \u202e &#27;[2J [x](\e]8;;y) {{input}} $(id)`
	d := newDesk(t, "script.yaml", fmt.Sprintf(`
default:
  turns:
  - tools: [{name: bash, args: {command: ": '%[1]s'"}}, {name: "\e[2J", args: {}}]
  - text: "%[1]s"`, hostile), "flow.yaml", flow(`
steps:
- {name: say, prompt: go}
- {name: print, run: "printf %s {{say}} | tee log; printf '\\033[2J' > /dev/tty; exit 1", continueOnError: true}
- {name: ask, approval: {message: "{{say}}"}, run: "true"}`))
	d.env = append(d.env, "TERM=dumb")
	d.baton(3, "run", "flow.yaml", "--script", "script.yaml")
	const exact = "\x1b]0;title\a \x1b[2J \u009b2J \u202e &#27;[2J [x](\x1b]8;;y) {{input}} $(id)"
	d.equal(d.read("log"), exact)
	d.baton(0, "output", d.run(), "say").printsExactly(exact)

	for last, args := range map[string][]string{
		"total":        {"run", "flow.yaml", "--script", "script.yaml", "--yes"},
		"Waiting:":     {"logs", d.run()},
		`"say"`:        {"logs", d.run(), "--format", "jsonl"},
		"baton reject": {"get", d.run()},
		"$(id)":        {"output", d.run(), "say"},
		`"path"`:       {"get", d.run(), "-o", "json"},
	} {
		command := d.command(args...)
		screen := command.onTerminal()
		screen.await(`\u001b]0;title`)
		screen.await(last)
		command.exits(0)
		if strings.ContainsAny(screen.seen, "\x1b\a\u009b\u202e") {
			t.Errorf("baton %s let a control character through: %q", args, screen.seen)
		}
	}
}

func TestStepsCannotReadTheEnvironmentOfBaton(t *testing.T) {
	d := newDesk(t, "flow.yaml", flow(`
steps: [{name: a, run: ": > started; cat gate"}]`))
	if os.Getuid() == 0 {
		t.Skip("root can read every process")
	}
	started, gate := d.pipe("started"), d.pipe("gate")
	run := d.start("run", "flow.yaml")
	started.opened()()

	if _, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", run.Process.Pid)); !os.IsPermission(err) {
		t.Errorf("reading the environment gave %v, want a refusal", err)
	}
	gate.release()
	run.exits(0)
}
