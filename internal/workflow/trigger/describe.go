package trigger

import (
	"fmt"
	"net/url"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Describe says what happened, where, and who did it. Anyone may have written the parts of that text.
func Describe(event *v1.Event) string {
	text := string(event.Type)
	if detail := event.Label + event.Check; detail != "" {
		text += fmt.Sprintf(" %q", detail)
	}
	text += " on " + event.Repository
	switch {
	case event.Number != 0:
		text += fmt.Sprint("#", event.Number)
	case event.Branch != "":
		text += " at " + event.Branch
	}
	if event.Author != "" {
		text += " by " + event.Author
	}
	return text
}

// Link is the event's address if that is one of a web page, and otherwise empty.
func Link(event *v1.Event) string {
	address, err := url.Parse(event.URL)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Host == "" || address.User != nil {
		return ""
	}
	return address.String()
}
