package protocol

import (
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Comment posts text on the issue or the pull request of the run's event. The attempt has no
// workspace, and its output is the comment's address.
//
// Nothing is posted if the Subject has no number, nor in a local run that lacks a Site or a token.
// The attempt then succeeds, and its output is the Preview.
type Comment struct {
	// Forge is the name of the event's Forge.
	Forge   string     `json:"forge,omitempty"`
	Subject v1.Subject `json:"subject,omitzero"`
	// Site is set only in a local run, whose agent calls the forge itself.
	Site ForgeSite `json:"site,omitzero"`
	// Key is the same for all attempts at one comment, also in a successor, and differs between the
	// comments of a namespace's runs. It is made of hexadecimal digits.
	Key string `json:"key"`
	// Body and Lines have not been made inert.
	Body string `json:"body"`
	// Lines are comments on the pull request as of the commit SHA.
	Lines []v1.LineComment `json:"lines,omitempty"`
	SHA   string           `json:"sha,omitempty"`
}

// ForgeSite is where a forge is. That of a local run is never taken from a payload, since it gets the user's token.
type ForgeSite struct {
	Type v1.ForgeType `json:"type"`
	// URL is the address of the forge's pages.
	URL string `json:"url"`
}

// Preview is the comment as one text, with its line comments after its body.
func (c *Comment) Preview() string {
	parts := []string{c.Body}
	for _, line := range c.Lines {
		place := line.Path
		if line.Line > 0 {
			place = fmt.Sprint(place, ":", line.Line)
		}
		parts = append(parts, place+": "+line.Body)
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}
