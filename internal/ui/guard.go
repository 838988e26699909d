package ui

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"slices"
)

// maxBody leaves room for the largest workflow, with its roles, as JSON.
const maxBody = 8 << 20

// contentPolicy lets a page use the files of this server and nothing else: no inline script or
// style, no remote image, no frame, and no markup from a string but through one named policy.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types lit-html"

// Guard keeps other sites out. Own gives the origin of the pages that a request has reached, or says
// why they are not served under its host name, which another site may have pointed at this server.
func Guard(own func(*http.Request) (string, error), next http.Handler) http.Handler {
	next = http.MaxBytesHandler(next, maxBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      contentPolicy,
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Referrer-Policy":              "no-referrer",
			"X-Content-Type-Options":       "nosniff",
			"X-DNS-Prefetch-Control":       "off",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		ownOrigin, err := own(r)
		switch origin := r.Header.Get("Origin"); {
		case err != nil:
			http.Error(w, err.Error(), http.StatusForbidden)
		case origin != "" && origin != ownOrigin:
			http.Error(w, "requests from other sites are refused", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// loopbackOrigin accepts any port, so that the pages also work through a tunnel.
func loopbackOrigin(r *http.Request) (string, error) {
	if !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: r.Host}).Hostname()) {
		return "", errors.New("these pages are served to 127.0.0.1 and localhost only")
	}
	return "http://" + r.Host, nil
}

// requireToken keeps out the machine's other users. The token is in a header and not a cookie,
// which a browser would send to every port of this host.
func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "this page lacks the token: open the address that `baton ui` printed", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
