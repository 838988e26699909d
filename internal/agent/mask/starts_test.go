package mask_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestNoSecretIsSkippedWhereverItIsBrokenUp(t *testing.T) {
	const value, plain = "Zq81-hidden-Xw47", "some (plain) text, \x1b[1mand\x1b[m more: "
	g, r, m := NewWithT(t), rand.New(rand.NewPCG(1, 1)), masking(value)
	for _, filler := range []string{" ", strings.Repeat("\x00", 20), "\x1b[01;31m\x1b[K", "\x1b(B"} {
		for at := 1; at < len(value); at++ {
			text := plain + value[:at] + filler + value[at:] + plain
			g.Expect(m.String(text)).To(Equal(plain+m.String(value)+plain), "%q", text)
			g.Expect(inPieces(r, m, text)).To(Equal(m.String(text)), "%q", text)
			g.Expect(m.String(text)).NotTo(ContainSubstring("Xw47"))
		}
	}
}
