// Package shellword writes text as a word of a shell's command.
package shellword

import "strings"

const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:@+,"

// Quote gives a word that any POSIX shell reads as the text. It has quotes only if it needs them.
func Quote(text string) string {
	if text != "" && strings.TrimLeft(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
