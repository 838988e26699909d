package records_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/test/proptest"
)

func TestMain(m *testing.M) { proptest.MainWithChecks(m, 40) }

// disk is a Store that counts, and that refuses a name which is taken.
type disk struct {
	mu           sync.Mutex
	files        map[v1.Ref][]byte
	bytes, reads int
	down         bool
}

var errDown = errors.New("the store is down")

func newDisk() *disk { return &disk{files: map[v1.Ref][]byte{}} }

func (d *disk) Put(_ context.Context, ref v1.Ref, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.down:
		return errDown
	case d.files[ref] != nil:
		return records.ErrExists
	}
	d.files[ref], d.bytes = data, d.bytes+len(data)
	return nil
}

func (d *disk) Get(_ context.Context, ref v1.Ref) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reads++; d.files[ref] == nil {
		return nil, records.ErrNotFound
	}
	return d.files[ref], nil
}

// noise is text that hardly compresses, with characters that JSON escapes.
func noise(seed uint64, size int) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 \n\"<"
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, size)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

func prompted(id int32, prompt string) records.Encoded {
	encoded, _ := records.Encode(&records.Record{Attempt: &records.Attempt{ID: id, Result: protocol.Result{Prompt: prompt}}})
	return encoded
}

func promptOf(ctx context.Context, store records.Store, id int32) (string, error) {
	record, _, err := records.Load(ctx, store, records.AttemptRef(id))
	if err != nil {
		return "", err
	}
	return record.Attempt.Prompt, nil
}

func TestTextThatCopiesShareIsStoredOnce(t *testing.T) {
	const copies = 20
	g, d, input := NewWithT(t), newDisk(), noise(1, 1<<20)
	prompt := func(id int32) string {
		return fmt.Sprint(noise(uint64(id)+1, 7*int(id)), input, " for item ", id, input)
	}
	writer := records.NewWriter(d)
	var group errgroup.Group
	for id := range int32(copies) {
		group.Go(func() error { return writer.Put(t.Context(), prompted(id, prompt(id))) })
	}
	g.Expect(group.Wait()).To(Succeed())

	g.Expect(d.files).To(HaveLen(copies), "sharing takes no write")
	g.Expect(d.bytes).To(BeNumerically("<", len(prompted(0, input).Data)+copies*16<<10))
	for id := range int32(copies) {
		got, err := promptOf(t.Context(), d, id)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(got == prompt(id)).To(BeTrue(), "the prompt of attempt %d", id) //nolint:ginkgolinter // A failure must not print it.
	}
}

func TestASmallRecordNeedsNoLargeRead(t *testing.T) {
	g, d, shared := NewWithT(t), newDisk(), noise(1, 30<<10)
	writer := records.NewWriter(d)
	g.Expect(writer.Put(t.Context(), prompted(1, shared+noise(2, 1<<20)))).To(Succeed())
	g.Expect(writer.Put(t.Context(), prompted(2, shared))).To(Succeed())
	g.Expect(promptOf(t.Context(), d, 2)).To(Equal(shared))
	g.Expect(d.reads).To(Equal(1))
}

func TestARecordWhoseSharedTextIsGoneIsDamaged(t *testing.T) {
	for name, first := range map[string][]byte{
		"missing": nil, "damaged": []byte("junk"), "shorter": prompted(1, "other").Data, "changed": prompted(1, noise(2, 80<<10)).Data,
	} {
		t.Run(name, func(t *testing.T) {
			g, d := NewWithT(t), newDisk()
			writer := records.NewWriter(d)
			for id := range int32(2) {
				g.Expect(writer.Put(t.Context(), prompted(id+1, noise(1, 64<<10)))).To(Succeed())
			}
			d.files["1"] = first
			g.Expect(promptOf(t.Context(), d, 2)).Error().To(MatchError(records.ErrCorrupt))
		})
	}
}

func TestEachRecordReadsBackAsItWasFirstStored(t *testing.T) {
	texts := []string{noise(1, 100), noise(2, 9<<10), noise(3, 40<<10), noise(4, 90<<10), strings.Repeat("a", 70<<10)}
	rapid.Check(t, func(t *rapid.T) {
		d, first := newDisk(), map[int32]string{}
		writer := records.NewWriter(d)
		for range rapid.IntRange(1, 12).Draw(t, "writes") {
			id, prompt := rapid.Int32Range(1, 8).Draw(t, "id"), ""
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(texts)-1), 1, 4).Draw(t, "texts") {
				prompt += texts[i][rapid.IntRange(0, 99).Draw(t, "cut"):]
			}
			d.down = rapid.IntRange(0, 4).Draw(t, "outage") == 4
			if writer.Put(t.Context(), prompted(id, prompt)) == nil {
				first[id] = prompt
			}
		}
		for id, want := range first {
			if got, err := promptOf(t.Context(), d, id); got != want || err != nil {
				t.Fatalf("attempt %d reads back otherwise: %v", id, err)
			}
		}
	})
}
