package commands

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/markdown"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/workflow/trigger"
)

// The words that may follow /baton.
const (
	Approve = "approve"
	Reject  = "reject"
	Answer  = "answer"
	Cancel  = "cancel"
)

var actions = map[string]v1.DecisionAction{Approve: v1.ActionApprove, Reject: v1.ActionReject, Answer: v1.ActionAnswer}

// command is what a comment asks for. Its run and its wait are empty unless it names them.
type command struct {
	word, run, wait string
	text            string
}

// parse reads a comment whose first word is /baton. So a command in a quote or in code is none.
func parse(body string) (c command, found bool) {
	rest, found := trigger.CutCommand(body, "/baton")
	c.word, c.text = cutWord(rest)
	c.word = strings.ToLower(c.word)
	for {
		word, rest := cutWord(c.text)
		switch key, value, _ := strings.Cut(strings.ToLower(word), "="); {
		case key == "run" && value != "" && c.run == "":
			c.run = value
		case key == "wait" && value != "" && c.wait == "":
			c.wait = value
		default:
			return c, found
		}
		c.text = rest
	}
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

func (c command) allowsRun(run *v1.WorkflowRun) bool {
	return c.run == "" || c.run == subject.RunID(run)
}

func (c command) allowsWait(wait *v1.Wait) bool {
	return c.wait == "" || c.wait == strconv.Itoa(int(wait.ID))
}

// Exact is the command, as Markdown, that can reach nothing but one run and one of its waits. The
// wait is nil for Cancel.
func Exact(word string, run *v1.WorkflowRun, wait *v1.Wait) string {
	text := fmt.Sprintf("/baton %s run=%s", word, subject.RunID(run))
	if wait != nil {
		text += fmt.Sprintf(" wait=%d", wait.ID)
	}
	if word == Answer {
		text += " TEXT"
	}
	return markdown.Span(text)
}
