// Package credential tells a credential by its name or its shape, where nobody has declared it.
package credential

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// word splits a name at its punctuation and its capitals.
	word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// secretWords count alone, and secretEndings also at the end of a longer word, as in PGPASSWORD.
	secretWords   = strings.Fields("key pass pw pwd pat auth authorization cred creds cookie dsn webhook jwt bearer")
	secretEndings = strings.Fields("token secret secrets password passwd passphrase apikey accesskey secretkey privatekey credential credentials")
	// settingWords end the name of something that is only about a credential.
	settingWords = strings.Fields("file path dir sock socket url uri endpoint host domain port user username name type " +
		"mode method provider backend helper command cmd store header prefix algorithm length size limit ttl timeout enabled")

	// tokenShape is how the tokens of GitHub, GitLab, Slack, npm, PyPI, AWS, Google, Stripe and model providers start.
	tokenShape = regexp.MustCompile(`^(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|pypi-|AKIA|AIza|[sr]k_live_|sk-|hf_)[\w-]{16,}$`)
	longWord   = regexp.MustCompile(`[A-Za-z0-9+_=-]{24,}`)
	password   = regexp.MustCompile(`[a-z]://[^\s/:@]*:([^\s/@]+)@`)
	// reference stands for a credential that is elsewhere. Ordinary files, such as Compose's, have the same text.
	reference = regexp.MustCompile(`^\$([A-Z_][A-Z0-9_]*|\{\w+\}|\(.+\))$`)
)

// LooksLike reports whether a variable, or another setting, seems to hold a credential.
func LooksLike(name, value string) bool {
	if _, err := strconv.ParseBool(value); err == nil || value == "" || reference.MatchString(value) {
		return false
	}
	return hasSecretName(name) || tokenShape.MatchString(value) || strings.Contains(value, " PRIVATE KEY-----")
}

func hasSecretName(name string) bool {
	if name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	if strings.HasPrefix(name, "OTEL_EXPORTER_") && strings.HasSuffix(name, "_HEADERS") {
		return true // They hold a collector's key.
	}
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	switch {
	case len(words) == 0, slices.Contains(words, "public"):
		return false
	case slices.Contains(settingWords, words[len(words)-1]):
		return slices.Contains(words, "webhook") // Its address is its credential.
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(secretWords, word) || slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	})
}

// Passwords returns those of the addresses in a text, as they are written.
func Passwords(text string) (passwords []string) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, match := range password.FindAllStringSubmatch(text, -1) {
		if !reference.MatchString(match[1]) {
			passwords = append(passwords, match[1])
		}
	}
	return passwords
}

// RandomWords returns the words of a text that are long enough to be keys, and have a digit.
func RandomWords(text string) []string {
	return slices.DeleteFunc(longWord.FindAllString(text, -1), func(word string) bool { return !strings.ContainsAny(word, "0123456789") })
}

// IsEnvFile reports whether a file has a name such as .env, .env.local, .envrc or prod.env.
func IsEnvFile(name string) bool {
	base := strings.ToLower(path.Base(name))
	return base == ".envrc" || strings.HasPrefix(base, ".env.") || strings.HasSuffix(base, ".env")
}

// assignment is a variable of an .env file, with its value in double or single quotes, in backticks, or bare.
var assignment = regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|\x60([^\x60]*)\x60|(.*?)(?:[ \t]+#.*)?\r?$)`)

var escapes = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\$`, `$`)

// ParseEnvFile returns the variables of an .env file as NAME=VALUE. It passes over all other lines.
func ParseEnvFile(text string) (variables []string) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		variables = append(variables, match[1]+"="+escapes.Replace(match[2])+match[3]+match[4]+strings.TrimSpace(match[5]))
	}
	return variables
}
