package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// labelDelay is the most by which the time of a label may differ from that of its issue's change.
const labelDelay = 5 * time.Second

// entry is one of an issue's timeline. The SDK's type for it cannot read a label.
type entry struct {
	ID    int64
	User  *sdk.User
	Label *sdk.Label
	// Body is "1" if the label was added.
	Body string
}

// completeLabel asks the timeline whether the event's author has just added its label. Several
// deliveries can tell of one entry, and each gets that entry's URL, which forge.Origin goes by.
func (a *api) completeLabel(ctx context.Context, event *v1.Event, p *payload) error {
	at := p.changedAt()
	if at.IsZero() {
		return nil
	}
	var last entry
	for e, err := range pages(func(page sdk.ListOptions) ([]entry, *sdk.Response, error) {
		return a.timeline(ctx, event.Subject(), at.Add(-labelDelay), at.Add(labelDelay), page)
	}) {
		if err != nil {
			return err
		}
		if e.Label != nil && e.Label.Name == event.Label && e.ID > last.ID {
			last = e
		}
	}
	if last.Body != "1" || !strings.EqualFold(loginOf(last.User), event.Author) {
		return fmt.Errorf("the label was there before, so %w", forge.ErrRedundant)
	}
	page, _, _ := strings.Cut(event.URL, "#")
	event.URL = fmt.Sprint(page, forge.TimelineAnchor, last.ID)
	return nil
}

func (a *api) timeline(ctx context.Context, subject v1.Subject, since, until time.Time, page sdk.ListOptions) ([]entry, *sdk.Response, error) {
	query := url.Values{
		"since": {since.Format(time.RFC3339)}, "before": {until.Format(time.RFC3339)},
		"page": {strconv.Itoa(page.Page)}, "limit": {strconv.Itoa(page.PageSize)},
	}
	address := fmt.Sprintf("%s/api/v1/repos/%s/issues/%d/timeline?%s", a.config.URL, subject.Repository, subject.Number, query.Encode())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Authorization", "token "+a.config.Token)
	response, err := a.config.HTTP.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &sdk.Response{Response: response}, errors.New(http.StatusText(response.StatusCode))
	}
	var entries []entry
	err = json.NewDecoder(response.Body).Decode(&entries)
	return entries, nil, err
}
