package cli

import (
	"bufio"
	"os"
)

// keyboard reads lines from the terminal, and not from standard input, which may have been a run's
// input. It reads only on request, so that what is typed ahead is left for the shell.
type keyboard struct {
	// lines gives each requested line, and is closed when the user ends the input.
	lines chan string
	// absent is set when nobody can be asked.
	absent bool

	tty       *os.File
	scanner   *bufio.Scanner
	requested bool
}

func (k *keyboard) present() bool {
	if !k.absent && k.tty == nil {
		var err error
		k.tty, err = os.Open("/dev/tty")
		k.absent, k.scanner, k.lines = err != nil, bufio.NewScanner(k.tty), make(chan string, 1)
	}
	return !k.absent
}

func (k *keyboard) request() {
	if k.requested {
		return
	}
	k.requested = true
	go func() {
		if k.scanner.Scan() {
			k.lines <- k.scanner.Text()
		} else {
			close(k.lines)
		}
	}()
}

// heard must follow each receipt from lines.
func (k *keyboard) heard(open bool) { k.requested, k.absent = false, !open }

func (k *keyboard) close() {
	if k.tty != nil {
		_ = k.tty.Close()
	}
}
