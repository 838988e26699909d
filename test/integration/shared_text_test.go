package integration

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Text that the copies of a step share", func() {
	It("counts once against the record caps, and is read back for each", func() {
		r := t.start(`workflow: {steps: [{name: a, run: noise, forEach: {items: "[1, 2, 3, 4]"}}]}`)
		r.succeeds()
		Expect(r.Status.Records.Bytes).To(BeNumerically("<", 2*len(noise)))
		Expect(strings.Count(r.output(), noise)).To(Equal(4))
	})
})
