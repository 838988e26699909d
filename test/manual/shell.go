package manual

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/creack/pty"
)

// questionEnd is how Baton's questions end. What a page shows after it is the reader's answer.
const questionEnd = "decide later: "

var answer = regexp.MustCompile(questionEnd + `(.*)`)

func answersIn(shown string) (answers []string) {
	for _, match := range answer.FindAllStringSubmatch(shown, -1) {
		answers = append(answers, match[1])
	}
	return answers
}

// keepState hands a command's variables and directory on to the next command.
const keepState = `source "$0/variables"; cd "$(<"$0/dir")"; trap 'export -p >"$0/variables"; printf %s "$PWD" >"$0/dir"' EXIT
set -aeo pipefail
`

// shell runs each command in a process and a terminal of its own, so that its output has a clear end.
type shell struct {
	state string
	env   []string
}

func (s *shell) prepare(home, baton string) error {
	s.state = filepath.Join(home, ".shell")
	s.env = []string{
		"HOME=" + home, "PATH=" + s.state + ":" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
		"LANG=C.UTF-8", "TERM=dumb", "NO_COLOR=1", "PAGER=cat",
	}
	const gitConfig = "[user]\nname = Reader\nemail = reader@example.com\n[init]\ndefaultBranch = main\n"
	return errors.Join(
		os.Mkdir(s.state, 0o700),
		os.Symlink(baton, filepath.Join(s.state, "baton")),
		os.WriteFile(filepath.Join(s.state, "variables"), nil, 0o600),
		os.WriteFile(filepath.Join(s.state, "dir"), []byte(home), 0o600),
		os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o600),
	)
}

func (s *shell) dir() (string, error) {
	dir, err := os.ReadFile(filepath.Join(s.state, "dir"))
	return string(dir), err
}

// run gives the answers in turn, and presses Ctrl-D at any further question.
func (s *shell) run(ctx context.Context, command string, env, answers []string) (printed string, status int, _ error) {
	process := exec.CommandContext(ctx, "bash", "-c", keepState+command, s.state)
	process.Env = slices.Concat(s.env, env)
	terminal, err := pty.StartWithSize(process, &pty.Winsize{Rows: 1000, Cols: 200})
	if err != nil {
		return "", 0, err
	}
	defer terminal.Close()

	var screen strings.Builder
	buffer, asked := make([]byte, 4096), 0
	for err == nil { // A read fails once the command has ended.
		var n int
		n, err = terminal.Read(buffer)
		screen.Write(buffer[:n])
		for ; err == nil && asked < strings.Count(screen.String(), questionEnd); asked++ {
			keys := "\x04"
			if asked < len(answers) {
				keys = answers[asked] + "\n"
			}
			_, err = terminal.WriteString(keys)
		}
	}
	_ = process.Wait() // The status says how it ended.
	return strings.ReplaceAll(screen.String(), "\r\n", "\n"), process.ProcessState.ExitCode(), ctx.Err()
}
