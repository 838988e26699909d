// Package secrets finds the values that an agent must mask, by each route that they can take to it.
package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/agent/credential"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
)

// Declared returns the variables that the agent was told are secret, under their own names.
func Declared(env proc.Env) (declared []mask.Secret) {
	for _, entry := range env {
		if entry, ok := strings.CutPrefix(entry, protocol.EnvSecretPrefix); ok {
			name, value, _ := strings.Cut(entry, "=")
			declared = append(declared, entryOfSecret(name, value))
		}
	}
	return declared
}

// entryOfSecret goes by an entry's name, since a Secret often holds settings too, such as a region.
func entryOfSecret(name, value string) mask.Secret {
	return mask.Secret{Name: name, Value: value, Certain: credential.LooksLike(filepath.Base(name), value) || credential.Passwords(value) != nil}
}

// InVariables returns what looks like a credential among entries of the form NAME=VALUE.
func InVariables(entries []string) (found []mask.Secret) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		found = append(found, inSetting(name, name, value)...)
	}
	return found
}

// inSetting returns a setting's value if it looks like a credential, and else the passwords in it.
func inSetting(name, key, value string) (found []mask.Secret) {
	if len(value) < mask.MinLength {
		return nil
	}
	if credential.LooksLike(key, value) && !isPath(value) {
		return []mask.Secret{{Name: name, Value: value}}
	}
	for _, password := range credential.Passwords(value) {
		found = append(found, mask.Secret{Name: name, Value: password})
	}
	return found
}

// isPath tells a setting that only says where a credential is. To mask it would hide the paths below it too.
func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Lstat(value)
	return err == nil
}

// CredentialNames lists the variables that look like credentials, and that tools can do without.
func CredentialNames(env proc.Env) (names []string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); IsCredential(name, value) {
			names = append(names, name)
		}
	}
	return names
}

// IsCredential is false of a proxy, without which nothing is reached, and of git's numbered settings,
// of which none may be missing. Their passwords are still masked.
func IsCredential(name, value string) bool {
	if strings.HasSuffix(strings.ToLower(name), "_proxy") || strings.HasPrefix(name, "GIT_CONFIG_") {
		return false
	}
	return credential.LooksLike(name, value) ||
		slices.ContainsFunc(credential.Passwords(value), func(password string) bool { return len(password) >= mask.MinLength })
}
