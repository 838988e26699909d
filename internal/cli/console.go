package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
)

// console is a command's standard streams, and the clock that its displays read.
type console struct {
	// command is how the user calls this program.
	command string
	// stdout and stderr are for another program. Baton's own text goes to out and err.
	stdin, stdout, stderr *os.File
	out, err              term.Output
	pager                 term.Pager
	now                   func() time.Time
}

func (c console) printError(err error) {
	if invalid, ok := errors.AsType[*client.InvalidError](err); ok {
		c.printProblems(invalid.Problems)
		return
	}
	c.err.Lines(c.err.Paint(term.Red, "error: ") + term.Escape(client.Plain(err).Error()))
}

// page prints safe lines, and reports whether they went through the pager.
func (c console) page(ctx context.Context, to term.Output, lines []string) bool {
	paged, err := c.pager.Show(ctx, to, lines)
	if err != nil {
		c.warn("%v", err)
	}
	return paged
}

func (c console) warn(format string, args ...any) {
	c.err.Lines(c.err.Paint(term.Yellow, "warning: ") + term.Escape(fmt.Sprintf(format, args...)))
}

func (c console) warnOf(warnings ...error) {
	for _, warning := range warnings {
		c.warn("%v", warning)
	}
}

// notify shows what became of a local run's files.
func (c console) notify(notices []string) {
	for _, notice := range notices {
		c.err.Say("%s", notice)
	}
}

func (c console) printProblems(problems diag.List) {
	for _, problem := range problems {
		style := term.Red
		if problem.Warning {
			style = term.Yellow
		}
		first, rest, _ := strings.Cut(term.Escape(problem.String()), "\n")
		c.err.Lines(strings.TrimSuffix(c.err.Paint(style, first)+"\n"+rest, "\n"))
	}
}

// check returns problems as an error if any is one. Otherwise it prints them as warnings.
func (c console) check(problems diag.List) error {
	if problems.HasErrors() {
		return &client.InvalidError{Problems: problems}
	}
	c.printProblems(problems)
	return nil
}

// printData writes a value as -o asks.
func (c console) printData(format string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	data = append(data, '\n')
	if err == nil && format == "yaml" {
		data, err = yaml.JSONToYAML(notInYAML.ReplaceAllFunc(data, escapeJSON))
	}
	if err == nil {
		_, err = c.out.Data().Write(data)
	}
	return err
}

// notInYAML matches what JSON leaves as it is, and a YAML parser refuses or takes for a line break.
var notInYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{fffe}\x{ffff}]`)

func escapeJSON(character []byte) []byte {
	return fmt.Appendf(nil, `\u%04x`, bytes.Runes(character)[0])
}

// readInput takes the arguments, or else the text that a file has, or else standard input.
func (c console) readInput(words []string, written string) (string, error) {
	data := []byte(strings.Join(words, " "))
	if len(words) == 0 {
		if written != "" || term.IsTerminal(c.stdin) {
			return written, nil
		}
		var err error
		if data, err = io.ReadAll(io.LimitReader(c.stdin, source.MaxSize+1)); err != nil {
			return "", fmt.Errorf("reading the input: %w", err)
		}
	}
	text, problems := source.FromBytes("the input", data)
	if text == nil {
		return "", c.check(problems)
	}
	return strings.TrimSpace(text.Text), nil
}
