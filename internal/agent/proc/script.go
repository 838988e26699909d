package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/protocol/shellword"
)

// Script is a text for bash, or for sh where there is no bash.
type Script struct {
	// Name is what the shell's messages call the script.
	Name, Text string
	// Values are variables that are set, but not exported.
	Values map[string]string
	// StopOnError ends the script at the first command that fails.
	StopOnError    bool
	Dir            string
	Env            Env
	Stdout, Stderr io.Writer
}

// Run runs the script. It and its values reach the shell in a file, since arguments are limited
// in size and open to other users. Through eval it keeps its name and its line numbers.
func (s Script) Run(ctx context.Context) error {
	shell, err := s.Env.Shell()
	if err != nil {
		return err
	}
	file, err := s.save()
	if err != nil {
		return failure.Or(v1.ReasonSetupFailed, err)
	}
	defer os.Remove(file)
	options := "-c"
	if s.StopOnError {
		options = "-ec"
	}
	args := []string{shell, options, `. "$1"; shift; eval "$baton_script"`, s.Name, file}
	return Command{Args: args, Dir: s.Dir, Env: s.Env.With("PWD=" + s.Dir), Stdout: s.Stdout, Stderr: s.Stderr}.Run(ctx)
}

func (s Script) save() (path string, err error) {
	var assignments strings.Builder
	fmt.Fprintf(&assignments, "baton_script=%s\n", shellword.Quote(s.Text))
	for name, value := range s.Values {
		fmt.Fprintf(&assignments, "%s=%s\n", name, shellword.Quote(value))
	}
	if strings.Contains(assignments.String(), "\x00") {
		return "", errors.New("the script or one of its values has a NUL byte, which a shell cannot hold")
	}
	file, err := os.CreateTemp("", "baton-script-")
	if err != nil {
		return "", fmt.Errorf("a script needs a writable temporary directory: %w", err)
	}
	_, err = file.WriteString(assignments.String())
	return file.Name(), errors.Join(err, file.Close())
}
