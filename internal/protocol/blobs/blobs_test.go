package blobs_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol/blobs"
)

type store map[v1.Ref][]byte

func (s store) put(part []byte) error {
	s[blobs.RefOf(part)] = slices.Clone(part)
	return nil
}

func (s store) get(ref v1.Ref) ([]byte, error) { return s[ref], nil }

func (s store) write(t *testing.T, data []byte) blobs.Blob {
	g, w := NewWithT(t), blobs.NewWriter(s.put)
	g.Expect(w.Write(data)).To(Equal(len(data)))
	g.Expect(w.Flush()).To(Succeed())
	return w.Blob()
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestEveryRangeReadsBack(t *testing.T) {
	for _, size := range []int{0, 1, blobs.PartSize, 2*blobs.PartSize + 1} {
		g, s, data := NewWithT(t), store{}, noise(size)
		blob := s.write(t, data)
		g.Expect(blob).To(HaveLen((size + blobs.PartSize - 1) / blobs.PartSize))
		for _, part := range s {
			g.Expect(len(part)).To(BeNumerically("<=", blobs.MaxPart))
		}
		r := blobs.NewReader(blob, s.get)
		for _, span := range [][2]int{{0, size}, {size / 3, size - size/3}, {size, size}, {size / 2, size}} {
			got, err := io.ReadAll(r.Section(int64(span[0]), int64(span[1]-span[0])))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(bytes.Equal(got, data[span[0]:span[1]])).To(BeTrue(), "%v of %d", span, size)
		}
	}
}

func TestDamageGivesOutNoByte(t *testing.T) {
	s := store{}
	good, other := s.write(t, []byte("the data"))[0], s.write(t, []byte("replaced"))[0]
	s[other.Ref] = s[good.Ref]
	for name, blob := range map[string]blobs.Blob{
		"another part's bytes": {other},
		"another size":         {{Ref: good.Ref, Size: 1 << 40}},
		"a name of no part":    {{Ref: "../run.json", Size: 8}},
		"no parts":             nil,
	} {
		got, err := io.ReadAll(blobs.NewReader(blob, s.get).Section(0, 8))
		NewWithT(t).Expect(err).To(MatchError(blobs.ErrDamaged), name)
		NewWithT(t).Expect(got).To(BeEmpty(), name)
	}
}

func TestARefusalLeavesTheEarlierParts(t *testing.T) {
	g, full, puts := NewWithT(t), errors.New("full"), 0
	w := blobs.NewWriter(func([]byte) error {
		if puts++; puts > 1 {
			return full
		}
		return nil
	})
	_, err := w.Write(make([]byte, 3*blobs.PartSize))
	g.Expect(err).To(MatchError(full))
	g.Expect(w.Flush()).To(MatchError(full))
	g.Expect(puts).To(Equal(2))
	g.Expect(w.Blob().Size()).To(BeEquivalentTo(blobs.PartSize))
}
