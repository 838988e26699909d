package shellword_test

import (
	"os/exec"
	"testing"

	"baton.dev/baton/internal/protocol/shellword"
)

func TestAShellReadsAWordAsItsText(t *testing.T) {
	for _, text := range []string{"", "user@host:a/b-1.2+c,d", "it's here", "~", "a=b", "$HOME `id` \\ \"*\"", "two\nlines", "#é"} {
		word := shellword.Quote(text)
		got, err := exec.CommandContext(t.Context(), "sh", "-c", "v="+word+`; printf '[%s]' "$v" `+word).Output()
		if want := "[" + text + "][" + text + "]"; err != nil || string(got) != want {
			t.Errorf("%s is read as %s: %v", word, got, err)
		}
	}
}
