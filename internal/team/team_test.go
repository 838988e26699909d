package team

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestTheAddressIsWrittenAsABrowserWritesIt(t *testing.T) {
	for address, want := range map[string]string{
		"https://Baton.Example:443/": "https://baton.example",
		"https://baton.example:8443": "https://baton.example:8443",
		"http://localhost:8080":      "http://localhost:8080",
		"http://baton.example":       "",
		"https://baton.example/ui":   "",
		"https://ann@baton.example":  "",
		"baton.example":              "",
	} {
		if got, err := originOf(address); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v, want %q", address, got, err, want)
		}
	}
}

func TestASessionHasALimitOfOpenRequests(t *testing.T) {
	var entered, done sync.WaitGroup
	release := make(chan struct{})
	limited := limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		entered.Done()
		<-release
	}), make(slots, maxChecks))
	ask := func() int {
		reply := httptest.NewRecorder()
		limited.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/session", nil))
		return reply.Code
	}
	entered.Add(maxRequests)
	for range maxRequests {
		done.Go(func() { ask() })
	}
	entered.Wait()
	if status := ask(); status != http.StatusTooManyRequests {
		t.Errorf("one more has status %d", status)
	}
	close(release)
	done.Wait()
	entered.Add(1)
	if status := ask(); status != http.StatusOK {
		t.Errorf("one after them has status %d", status)
	}
}

func TestARefusalShowsItsReasonAndItsPageAsText(t *testing.T) {
	page := httptest.NewRecorder()
	new(server).refuseLogin(page, http.StatusForbidden, attempt{Page: `#/"><b>&a`}, errors.New("<script>%s"))
	for _, want := range []string{"The reason: &lt;script&gt;%s.", `href="/auth/login?page=%23%2F%22%3E%3Cb%3E%26a"`} {
		if !strings.Contains(page.Body.String(), want) {
			t.Errorf("the page lacks %s:\n%s", want, page.Body)
		}
	}
}
