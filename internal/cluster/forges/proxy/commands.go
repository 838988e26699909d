package proxy

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxCommands leaves room for the ends of a shallow history.
	maxCommands = 256 << 10
	lengthBytes = 4
	objectID    = `([0-9a-f]{40}|[0-9a-f]{64})`
)

var (
	shallowLine = regexp.MustCompile(`^shallow ` + objectID + `\n?$`)
	// commandLine has the old and the new commit, the ref, and the capabilities.
	commandLine = regexp.MustCompile(`^` + objectID + ` ` + objectID + ` ([^\x00\n]+)(?:\x00([ -~]*))?\n?$`)
)

// checkCommands reads a receive-pack request up to its pack, as gitprotocol-pack(5) describes it. It
// allows one command, which creates or updates the branch. It returns the whole request.
func checkCommands(request io.Reader, branch string) (io.Reader, error) {
	var read bytes.Buffer
	lines, commands := io.TeeReader(request, &read), 0
	for read.Len() <= maxCommands {
		line, err := readLine(lines)
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil, refuse("the push ends before its commands do")
		case err != nil:
			return nil, err
		case line == "" && commands == 0:
			// Git tries its credentials like this before a large push. Nothing else may follow.
			return &read, nil
		case line == "":
			return io.MultiReader(&read, request), nil
		case commands > 0:
			return nil, refuse("a push may change only one branch")
		case shallowLine.MatchString(line):
			continue
		}
		if err := checkCommand(line, branch); err != nil {
			return nil, err
		}
		commands++
	}
	return nil, refuse("the commands of the push are longer than %d KiB", maxCommands>>10)
}

func checkCommand(line, branch string) error {
	parts := commandLine.FindStringSubmatch(line)
	switch {
	case strings.HasPrefix(line, "push-cert"):
		return refuse("a push cannot have a certificate")
	case parts == nil || len(parts[1]) != len(parts[2]):
		return refuse("the push has a malformed command")
	case parts[3] != "refs/heads/"+branch:
		return refuse("this step may push only to the branch %s, and not to %.200q", branch, parts[3])
	case strings.Trim(parts[2], "0") == "":
		return refuse("a push cannot delete a branch")
	case slices.ContainsFunc(strings.Fields(parts[4]), func(name string) bool { return strings.HasPrefix(name, "push-options") }):
		return refuse("a push cannot have options")
	}
	return nil
}

// readLine reads a pkt-line, and nothing past it. It is empty for the flush-pkt that ends a list.
func readLine(r io.Reader) (string, error) {
	var prefix [lengthBytes]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return "", err
	}
	length, err := strconv.ParseUint(string(prefix[:]), 16, 16)
	if err != nil || length > 0 && length <= lengthBytes {
		return "", refuse("the push is not in git's protocol")
	}
	line := make([]byte, max(length, lengthBytes)-lengthBytes)
	_, err = io.ReadFull(r, line)
	return string(line), err
}
