package login

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	. "github.com/onsi/gomega"
)

type claims = map[string]any

var byEmail = Naming{UsernameClaim: "email", GroupsClaim: "groups", Prefix: "oidc:"}

func TestWhichTokensNameAPerson(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	otherKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	for name, c := range map[string]struct {
		claims claims
		answer url.Values
		forged bool
		claim  string
		// want is the name and the groups, or else part of the error.
		want string
	}{
		"a good one":           {want: "oidc:ann@example.com"},
		"the cluster's groups": {claims: claims{"groups": []string{"system:masters", "a", "a"}}, want: "oidc:ann@example.com oidc:system:masters oidc:a"},
		"a single group":       {claims: claims{"groups": "チーム"}, want: "oidc:ann@example.com oidc:チーム"},
		"verified, as text":    {claims: claims{"email_verified": "true"}, want: "oidc:ann@example.com"},
		"another claim":        {claims: claims{"email_verified": false}, claim: "sub", want: "oidc:17"},
		"unverified":           {claims: claims{"email_verified": false}, want: "is verified"},
		"not said":             {claims: claims{"email_verified": nil}, want: "is verified"},
		"no name":              {claims: claims{"email": 7}, want: `no name in the claim "email"`},
		"two lines":            {claims: claims{"email": "a\nb"}, want: "control character"},
		"too many groups":      {claims: claims{"groups": strings.Fields(strings.Repeat("g ", 257))}, want: "257 groups"},
		"another nonce":        {claims: claims{"nonce": "other"}, want: "another sign-in"},
		"another audience":     {claims: claims{"aud": "other"}, want: "expected audience"},
		"another party":        {claims: claims{"aud": []string{"baton", "other"}, "azp": "other"}, want: "another client"},
		"another issuer":       {claims: claims{"iss": "https://other.example"}, want: "different provider"},
		"expired":              {claims: claims{"exp": 1}, want: "expired"},
		"another key":          {forged: true, want: "signature"},
		"another state":        {answer: url.Values{"state": {"other"}}, want: "did not begin in this browser"},
		"a refusal":            {answer: url.Values{"error": {"access_denied"}}, want: `answered "access_denied"`},
	} {
		t.Run(name, func(t *testing.T) {
			g, mux := NewWithT(t), http.NewServeMux()
			server := httptest.NewServer(mux)
			defer server.Close()
			keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
			keys.SetIssuer(server.URL)
			mux.Handle("/", keys)

			config := Config{Issuer: server.URL, ClientID: "baton", Naming: byEmail}
			if c.claim != "" {
				config.UsernameClaim = c.claim
			}
			provider, err := NewProvider(config, "https://baton.example/auth/callback")
			g.Expect(err).NotTo(HaveOccurred())
			_, attempt, err := provider.Begin(t.Context(), false)
			g.Expect(err).NotTo(HaveOccurred())

			token := claims{
				"iss": server.URL, "aud": "baton", "sub": "17", "exp": time.Now().Add(time.Hour).Unix(), "nonce": attempt.Nonce,
				"email": "ann@example.com", "email_verified": true,
			}
			maps.Copy(token, c.claims)
			payload, _ := json.Marshal(token)
			signed := oidctest.SignIDToken(map[bool]*ecdsa.PrivateKey{false: key, true: otherKey}[c.forged], "k", oidc.ES256, string(payload))
			mux.HandleFunc("/token", func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(claims{"access_token": "a", "id_token": signed})
			})
			answer := url.Values{"state": {attempt.State}, "code": {"c"}}
			maps.Copy(answer, c.answer)

			person, err := provider.Finish(t.Context(), attempt, answer)
			if strings.HasPrefix(c.want, "oidc:") {
				g.Expect(append([]string{person.Username}, person.Groups...), err).To(Equal(strings.Fields(c.want)))
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(c.want)))
			}
		})
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"https://":                func(c *Config) { c.Issuer = "http://login.example" },
		"client ID":               func(c *Config) { c.ClientID = "" },
		`"" is not`:               func(c *Config) { c.Prefix = "" },
		`"sys" is not`:            func(c *Config) { c.Prefix = "sys" },
		`"system:node:" is not`:   func(c *Config) { c.Prefix = "system:node:" },
		`"system:" is reserved`:   func(c *Config) { c.Prefix = "system:" },
		`"forge:" is reserved`:    func(c *Config) { c.Prefix = "forge:" },
		"username claim is empty": func(c *Config) { c.UsernameClaim = "" },
	} {
		config := Config{Issuer: "https://login.example", ClientID: "baton", Naming: byEmail}
		change(&config)
		NewWithT(t).Expect(NewProvider(config, "")).Error().To(MatchError(ContainSubstring(want)))
	}
}
