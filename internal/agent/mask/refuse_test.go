package mask_test

import (
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/mask"
)

func TestCopyChangesNothingAndStopsBeforeASecret(t *testing.T) {
	const value = "made-up-value-4f9a1c77e2"
	g, m := NewWithT(t), &mask.Masker{}
	m.Add(mask.Secret{Name: "KEY", Value: value})
	var out strings.Builder
	_, err := m.Copy(&out, iotest.OneByteReader(strings.NewReader("before "+value+" after")))
	g.Expect(err).To(MatchError("it holds a secret, [masked:KEY]"))
	g.Expect(out.String()).To(Equal("before "))

	out.Reset()
	const harmless = "\xff\x00\r\nmade-up"
	g.Expect(m.Copy(&out, iotest.OneByteReader(strings.NewReader(harmless)))).To(BeEquivalentTo(len(harmless)))
	g.Expect(out.String()).To(Equal(harmless))
}
