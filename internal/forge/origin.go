package forge

import (
	"crypto/sha256"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
)

// TimelineAnchor comes before the id of an entry in the URL of an issue's timeline.
const TimelineAnchor = "#event-"

// Origin is the same for all completed events that tell of one thing that happened. It is the
// digest of the delivery's body, except where Gitea repeats a new label in its next delivery.
func Origin(event *v1.Event, body [sha256.Size]byte) [sha256.Size]byte {
	if event.Type == v1.EventIssueLabeled && strings.Contains(event.URL, TimelineAnchor) {
		return sha256.Sum256([]byte(event.URL))
	}
	return body
}
