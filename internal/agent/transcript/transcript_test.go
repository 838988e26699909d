package transcript_test

import (
	"context"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/transcript"
	"baton.dev/baton/internal/protocol"
)

// broker keeps the first part of each number, as a store does.
type broker struct {
	mu       sync.Mutex
	parts    [][]byte
	draft    []byte
	requests int
	// answer, if set, replaces the reply to a part that has been stored.
	answer func(context.Context) error
	full   bool
}

func (b *broker) StoreTranscript(ctx context.Context, part int32, packed []byte) error {
	b.mu.Lock()
	if b.requests++; !b.full && int(part) > len(b.parts) {
		b.parts, b.draft = append(b.parts, packed), nil
	}
	b.mu.Unlock()
	if b.full {
		return protocol.RefusedError("no room")
	} else if b.answer != nil {
		return b.answer(ctx)
	}
	return nil
}

func (b *broker) DraftTranscript(_ context.Context, _ int32, packed []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests++
	b.draft = packed
	return nil
}

type fixture struct {
	*WithT
	*transcript.Sender
	broker *broker
	ctx    context.Context
}

func withSender(t *testing.T, b *broker, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		secrets := &mask.Masker{}
		secrets.Add(mask.Secret{Name: "KEY", Value: `hunter2"hunter2-hunter2`})
		test(fixture{NewWithT(t), transcript.NewRecorder(7, secrets, time.Now).Send(t.Context(), b), b, t.Context()})
	})
}

func (f fixture) unpack(pieces ...[]byte) (entries []protocol.Entry) {
	for _, piece := range pieces {
		for entry, err := range protocol.UnpackEntries(piece) {
			f.Expect(err).NotTo(HaveOccurred())
			entries = append(entries, entry)
		}
	}
	return entries
}

// end gives all entries, with their quotes filled in.
func (f fixture) end(result *protocol.Result) []protocol.Entry {
	result.Transcript = f.End(f.ctx, result.Prompt, result.Output)
	f.Expect(len(result.Transcript.Rest)).To(BeNumerically("<=", protocol.MaxTranscriptRest))
	entries := f.unpack(append(f.broker.parts[:result.Transcript.Parts], result.Transcript.Rest)...)
	for i, entry := range entries {
		if entry.Quote != nil {
			text, found := entry.Quote.In(result)
			f.Expect(found).To(BeTrue())
			entries[i] = entry.With(text)
		}
	}
	return entries
}

func (f fixture) print(kind protocol.EntryType, text string) {
	stream := f.Stream(kind)
	for chunk := range slices.Chunk([]byte(text), 32<<10) {
		_, _ = stream.Write(chunk)
	}
	stream.Flush()
}

func joined(entries []protocol.Entry, kind protocol.EntryType) string {
	var all strings.Builder
	for _, entry := range entries {
		if entry.Type == kind {
			all.WriteString(entry.Contents())
		}
	}
	return all.String()
}

func omitted(entries []protocol.Entry) (size int) {
	for _, entry := range entries {
		size += int(entry.Omitted)
	}
	return size
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestBothStreamsComeBackExactlyHoweverTheyAreWritten(t *testing.T) {
	for seed := range uint64(12) {
		withSender(t, &broker{}, func(f fixture) {
			random := rand.New(rand.NewPCG(seed, 0))
			texts := map[protocol.EntryType]string{
				protocol.EntryStdout: strings.Repeat("長い行 é\r\n", random.IntN(100_000)), protocol.EntryStderr: noise(random.IntN(1 << 20)),
			}
			if seed%2 == 0 { // The answer to a part is still on its way when the attempt ends.
				f.broker.answer = func(ctx context.Context) error {
					select {
					case <-time.After(3 * time.Second):
						return nil
					case <-ctx.Done():
						return ctx.Err()
					}
				}
			}
			var writers sync.WaitGroup
			for kind, text := range texts {
				random := rand.New(rand.NewPCG(seed, uint64(len(text))))
				writers.Go(func() {
					stream := f.Stream(kind)
					defer stream.Flush()
					for text != "" {
						n, _ := stream.Write([]byte(text[:min(len(text), 1+random.IntN(32<<10))]))
						text = text[n:]
						time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
					}
				})
			}
			writers.Wait()
			entries := f.end(&protocol.Result{Output: texts[protocol.EntryStdout]})
			for kind, text := range texts {
				f.Expect(joined(entries, kind)).To(Equal(text), "%s with seed %d", kind, seed)
			}
			f.Expect(entries).NotTo(ContainElement(And(HaveField("Type", protocol.EntryStdout), HaveField("Bytes", Not(BeEmpty())))), "good text stays text")
		})
	}
}

func TestAShortAttemptMakesNoRequestAndRepeatsNothingOfItsResult(t *testing.T) {
	withSender(t, &broker{}, func(f fixture) {
		system, result := strings.Repeat("Be brief. ", 100), &protocol.Result{Prompt: strings.Repeat("a long prompt ", 1<<16), Output: strings.Repeat("output\n", 1<<18)}
		f.System(system)
		f.Prompt(result.Prompt)
		f.print(protocol.EntryStdout, result.Output)
		time.Sleep(time.Second)
		entries := f.end(result)
		f.Expect(f.broker.requests).To(BeZero())
		f.Expect(len(result.Transcript.Rest)).To(BeNumerically("<", 1<<10))
		f.Expect(joined(entries, protocol.EntrySystem) + joined(entries, protocol.EntryUser) + joined(entries, protocol.EntryStdout)).To(Equal(system + result.Prompt + result.Output))
	})
}

func TestASlowCommandStoresItsOutputOnlyInItsResult(t *testing.T) {
	withSender(t, &broker{}, func(f fixture) {
		result := &protocol.Result{Output: base64.StdEncoding.EncodeToString([]byte(noise(750_000)))}
		f.print(protocol.EntryStdout, result.Output)
		time.Sleep(time.Minute)
		synctest.Wait()
		f.Expect(joined(f.unpack(f.broker.draft), protocol.EntryStdout)).To(Equal(result.Output), "in case it is killed")
		f.Expect(joined(f.end(result), protocol.EntryStdout)).To(Equal(result.Output))
		f.Expect(f.broker.parts).To(BeEmpty())
		f.Expect(len(result.Transcript.Rest)).To(BeNumerically("<", 1<<10))
	})
}

func TestAnOutputThatNoDraftCanHoldIsSentInParts(t *testing.T) {
	withSender(t, &broker{}, func(f fixture) {
		output := noise(3 << 20)
		f.print(protocol.EntryStdout, output)
		time.Sleep(time.Minute)
		synctest.Wait()
		f.Expect(joined(f.unpack(append(slices.Clone(f.broker.parts), f.broker.draft)...), protocol.EntryStdout)).To(Equal(output))
		f.end(&protocol.Result{})
	})
}

func TestTheBrokerAlwaysHasAMaskedDraft(t *testing.T) {
	withSender(t, &broker{}, func(f fixture) {
		f.Prompt("Go.")
		time.Sleep(time.Second)
		f.Add(protocol.Entry{Type: protocol.EntryCall, Tool: "bash", Text: `{"command":"echo hunter2\"hunter2-hunter2"}`})
		synctest.Wait()
		f.Expect(f.unpack(f.broker.draft)).To(HaveExactElements(HaveField("Text", "Go."), HaveField("Text", `{"command":"echo [masked:KEY]"}`)))

		f.broker.draft = nil
		time.Sleep(time.Minute)
		synctest.Wait()
		f.Expect(f.unpack(f.broker.draft)).To(HaveLen(2), "also after a change of leader")

		before := f.broker.requests
		for range 1000 {
			f.print(protocol.EntryStderr, "line\n")
			time.Sleep(10 * time.Millisecond)
		}
		f.end(&protocol.Result{})
		f.Expect(f.broker.requests - before).To(BeNumerically("<", 60))
	})
}

func TestPastTheLimitTheMiddleIsCut(t *testing.T) {
	withSender(t, &broker{}, func(f fixture) {
		text := "first" + strings.Repeat("0123456789", 2<<20) + "last"
		f.print(protocol.EntryStderr, text)
		entries := f.end(&protocol.Result{})
		at := slices.IndexFunc(entries, func(e protocol.Entry) bool { return e.Type == protocol.EntryCut })
		head, tail := joined(entries[:at], protocol.EntryStderr), joined(entries[at:], protocol.EntryStderr)
		f.Expect(strings.HasPrefix(text, head) && strings.HasSuffix(text, tail)).To(BeTrue())
		f.Expect(len(head)).To(BeNumerically("~", protocol.MaxTranscript, 100<<10))
		f.Expect(len(tail)).To(BeNumerically("~", protocol.TranscriptTail, 40<<10))
		f.Expect(len(head) + omitted(entries) + len(tail)).To(Equal(len(text)))
	})
}

func TestWhatCannotBeStoredLeavesOneMark(t *testing.T) {
	for why, b := range map[string]*broker{
		"no room":                        {full: true},
		"they could not be sent in time": {answer: func(context.Context) error { return errors.New("404 Not Found") }},
	} {
		withSender(t, b, func(f fixture) {
			text := noise(5 << 20)
			f.print(protocol.EntryStderr, text)
			time.Sleep(time.Second)
			f.print(protocol.EntryStderr, "the end")
			entries := f.end(&protocol.Result{})
			f.Expect(joined(entries, protocol.EntryCut)).To(Equal(why))
			f.Expect(joined(entries, protocol.EntryStderr)).To(Equal((text + "the end")[omitted(entries):]))
			f.Expect(entries[len(entries)-1].Contents()).To(HaveSuffix("the end"))
		})
	}
}
