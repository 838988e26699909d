package team

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"baton.dev/baton/internal/team/login"
	"baton.dev/baton/internal/team/session"
)

const (
	loginPath    = "/auth/login"
	callbackPath = "/auth/callback"

	// A browser takes a cookie with this prefix only from the host itself, and not from its siblings.
	sessionCookie = "__Host-baton-session"
	// attemptCookie is followed by the state, so that several tabs can sign in at once.
	attemptCookie = "__Host-baton-login-"
	// signedOutCookie makes the provider ask who comes next, where it would let them in as the one who left.
	signedOutCookie = "__Host-baton-signed-out"

	attemptLifetime   = 10 * time.Minute
	signedOutLifetime = 30 * 24 * time.Hour
	// maxAttempts keeps abandoned sign-ins from filling the headers of a browser's requests.
	maxAttempts = 4
)

// pagePattern matches the fragment that names a page. Nothing else of an address is taken from a request.
var pagePattern = regexp.MustCompile(`^#/[!-~]{0,1000}$`)

// attempt is the content of an attemptCookie.
type attempt struct {
	login.Attempt
	Page string `json:"page"`
}

func (a attempt) page() string { return pagePattern.FindString(a.Page) }

func (s *server) beginLogin(w http.ResponseWriter, r *http.Request) {
	begun := attempt{Page: pagePattern.FindString(r.URL.Query().Get("page"))}
	address, secrets, err := s.provider.Begin(r.Context(), cookieValue(r, signedOutCookie) != "")
	if err != nil {
		s.refuseLogin(w, http.StatusBadGateway, begun, err)
		return
	}
	begun.Attempt = secrets
	dropOldAttempts(w, r)
	data, _ := json.Marshal(begun) // It has only strings.
	setCookie(w, attemptCookie+begun.State, base64.RawURLEncoding.EncodeToString(data), attemptLifetime)
	http.Redirect(w, r, address, http.StatusSeeOther) //nolint:gosec // The address is the provider's.
}

// dropOldAttempts makes room for one more. A browser sends its oldest cookies first.
func dropOldAttempts(w http.ResponseWriter, r *http.Request) {
	kept := 0
	for _, cookie := range slices.Backward(r.Cookies()) {
		if !strings.HasPrefix(cookie.Name, attemptCookie) {
			continue
		}
		if kept++; kept >= maxAttempts {
			clearCookie(w, cookie.Name)
		}
	}
}

func (s *server) finishLogin(w http.ResponseWriter, r *http.Request) {
	var begun attempt
	name := attemptCookie + r.URL.Query().Get("state")
	if data, err := base64.RawURLEncoding.DecodeString(cookieValue(r, name)); err == nil && json.Unmarshal(data, &begun) == nil {
		clearCookie(w, name)
	}
	person, err := s.provider.Finish(r.Context(), begun.Attempt, r.URL.Query())
	if err != nil {
		if begun.State != "" { // The provider would otherwise send the same account back at once.
			setCookie(w, signedOutCookie, "1", signedOutLifetime)
		}
		s.refuseLogin(w, http.StatusForbidden, begun, err)
		return
	}
	// The session that this one replaces could never be signed out of.
	token, err := s.sessions.Start(r.Context(), person, session.IDOf(cookieValue(r, sessionCookie)))
	if err != nil {
		s.refuseLogin(w, http.StatusServiceUnavailable, begun, err)
		return
	}
	s.log.Info("Signed in", "user", person.Username, "groups", person.Groups)
	setCookie(w, sessionCookie, token, s.sessions.Lifetime)
	clearCookie(w, signedOutCookie)
	http.Redirect(w, r, s.origin+"/"+begun.page(), http.StatusSeeOther)
}

func (s *server) logout(w http.ResponseWriter, r *http.Request) {
	id := session.IDOf(cookieValue(r, sessionCookie))
	_, found, err := s.sessions.Find(r.Context(), id)
	if found {
		err = s.sessions.End(r.Context(), id)
	}
	if err != nil {
		s.log.Error(err, "A sign-out failed")
		http.Error(w, "you are still signed in, since the cluster does not answer: try again", http.StatusServiceUnavailable)
		return
	}
	s.visitors.end(id)
	clearCookie(w, sessionCookie)
	setCookie(w, signedOutCookie, "1", signedOutLifetime)
	w.WriteHeader(http.StatusNoContent)
}

// refusalPage is no html/template, which would make the linker keep every exported method of the program.
const refusalPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Not signed in · Baton</title>
<link rel="icon" href="/logo.svg">
<link rel="stylesheet" href="/css/base.css">
<link rel="stylesheet" href="/css/session.css">
<main class="signed-out">
  <img src="/logo.svg" alt="" width="40" height="40">
  <h1>You are not signed in</h1>
  <p>The reason: %s.</p>
  <a href="/auth/login?page=%s">Try again</a>
</main>
`

func (s *server) refuseLogin(w http.ResponseWriter, status int, begun attempt, why error) {
	s.log.Info("Refused a sign-in", "reason", why.Error())
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintf(w, refusalPage, html.EscapeString(why.Error()), url.QueryEscape(begun.page()))
}

func cookieValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie uses Lax, since with Strict the way back from the provider would carry no cookie.
func setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, MaxAge: int(lifetime.Seconds()), Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func clearCookie(w http.ResponseWriter, name string) { setCookie(w, name, "", -time.Second) }
