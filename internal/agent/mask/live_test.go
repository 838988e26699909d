package mask_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/mask"
)

func TestALiveWriterEndsItsLinesAndStillMasks(t *testing.T) {
	const token = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
	for _, c := range []struct {
		writes []string
		want   string
	}{
		{[]string{"compiling\n"}, "compiling\n"},
		{[]string{"high\r\n", "\n"}, "high\r\n\n"},
		{[]string{"compiling"}, "compilin"},
		{[]string{"ghp\n"}, ""},
		{[]string{"short-value-123\n"}, "[masked:SHORT]\n"},
		{strings.Split(token+"\n", ""), "[masked:TOKEN]\n"},
		{[]string{token[:9] + "\n", token[9:30] + "\n", token[30:] + "\n"}, strings.Repeat("[masked:TOKEN]\n", 3)},
		{[]string{token[:2] + "\n", token[2:] + "\n"}, "gh\n[masked:TOKEN]\n"},
	} {
		var out strings.Builder
		masker := &mask.Masker{}
		masker.Add(mask.Secret{Name: "TOKEN", Value: token}, mask.Secret{Name: "SHORT", Value: "short-value-123"})
		w := masker.LiveWriter(&out)
		for _, text := range c.writes {
			_, _ = w.Write([]byte(text))
		}
		NewWithT(t).Expect(out.String()).To(Equal(c.want), "%q", c.writes)
	}
}
