package protocol

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Secret is made up by an agent and never leaves its memory, except for the broker. Its hash is
// the ModelToken, whose hash in turn is the Key in the run's status. So a new leader can check
// both credentials from the status alone, and neither can be worked out from what is stored.
type Secret string

// ModelToken lets its holder call the attempt's model, but not post the attempt's result.
type ModelToken string

// NewSecret makes a secret for work in the given run.
func NewSecret(run string) Secret { return Secret(run + "." + rand.Text()) }

// ModelToken derives the credential for model calls.
func (s Secret) ModelToken() ModelToken { return ModelToken(runOf(string(s)) + "." + hash(string(s))) }

// Run is the id of the run that the token is for.
func (t ModelToken) Run() string { return runOf(string(t)) }

// Key is the token's fingerprint, which is safe to store and show.
func (t ModelToken) Key() string { return hash(string(t)) }

func runOf(credential string) string {
	run, _, _ := strings.Cut(credential, ".")
	return run
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
