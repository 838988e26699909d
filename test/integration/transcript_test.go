package integration

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/transcript"
	baton "baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

// warnings is that many KiB of text that does not compress.
func warnings(size int) string { return strings.Repeat(noise, size<<10/len(noise)+1)[:size<<10] }

// printWarnings makes each command print as many KiB to its stderr as its script says. Other scripts are served as usual.
func (t *team) printWarnings() {
	t.main = func(ctx context.Context, agent *kubelet.Agent) error {
		return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
			size, err := strconv.Atoi(work.Command.Script)
			if err != nil {
				return protocol.Result{Output: noise}
			}
			sender := transcript.NewRecorder(work.Attempt, nil, time.Now).Send(ctx, agent.Link)
			stream := sender.Stream(protocol.EntryStderr)
			for chunk := range slices.Chunk([]byte(warnings(size)), 32<<10) {
				_, _ = stream.Write(chunk)
			}
			if work.Path == "held" {
				sender.Flush(ctx)
				t.begun.add("drafted")
				t.hold(ctx)
			}
			return protocol.Result{Output: "done", Transcript: sender.End(ctx, "", "")}
		})
	}
}

// transcriptFor has the contents of each type of entry.
func transcriptFor(user *baton.Client, name, step string) (map[protocol.EntryType]string, error) {
	found, err := user.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	contents := map[protocol.EntryType]string{}
	err = baton.ReadTranscript(ctx, found, step, func(entry baton.TranscriptEntry) error {
		contents[entry.Type] += entry.Contents()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return contents, nil
}

func haveWarnings(size int) OmegaMatcher {
	isWhole := func(contents map[protocol.EntryType]string) []any {
		return []any{len(contents[protocol.EntryStderr]), contents[protocol.EntryStderr] == warnings(size), contents[protocol.EntryCut]}
	}
	return WithTransform(isWhole, Equal([]any{size << 10, true, ""}))
}

func haveCut(why string) OmegaMatcher {
	return WithTransform(func(contents map[protocol.EntryType]string) string { return contents[protocol.EntryCut] }, ContainSubstring(why))
}

func (r run) transcriptRecords() (names []string) {
	for _, record := range r.records() {
		if _, ref, _ := strings.Cut(record.Name, string(r.UID[:8])+"-"); strings.HasPrefix(ref, "t") {
			names = append(names, ref)
		}
	}
	return names
}

var _ = Describe("A transcript without a bucket", func() {
	var member *baton.Client
	BeforeEach(func() {
		t.printWarnings()
		member = t.clientOf(t.member("baton-run"))
	})

	It("takes a write only if it is large, is counted, and needs the right to read records", func() {
		r := t.start(`workflow: {steps: [{name: small, run: "10"}, {name: large, run: "2500"}, {name: last, run: "100"}]}`)
		r.succeeds()
		for step, size := range map[string]int{"small": 10, "large": 2500, "last": 100} {
			Eventually(transcriptFor).WithArguments(member, r.Name, step).Should(haveWarnings(size))
		}
		Expect(r.transcriptRecords()).To(And(ContainElements("t2-1", "t3-rest"), Not(ContainElement(HavePrefix("t1")))))
		Expect(r.Status.Records.Bytes).To(BeNumerically("~", 2610<<10, 100<<10))
		Expect(transcriptFor(t.clientOf(t.member("baton-view")), r.Name, "")).Error().To(MatchError(ContainSubstring("you may not read the records")))
	})

	It("is kept when its attempt is cancelled", func() {
		r := t.start(`workflow: {steps: [{name: held, run: "2100"}]}`)
		Eventually(t.begun.all).Should(ContainElement("drafted"))
		r.change(`{cancel: true}`)
		r.awaits(inPhase(v1.PhaseCancelled))
		contents := must(transcriptFor(member, r.Name, "held"))
		Expect(contents).To(haveCut("ended from outside"))
		Expect(contents[protocol.EntryStderr]).To(Equal(warnings(2100)))
	})

	Context("at a cap", func() {
		BeforeEach(func() { op.RecordCaps.Namespace = 1500 << 10 })

		It("gives way visibly, and no result does", func() {
			first := t.start(`workflow: {steps: [{name: a, run: "600"}, {name: b, run: "2500"}, {name: c, run: "1"}]}`)
			first.succeeds()
			Eventually(transcriptFor).WithArguments(member, first.Name, "a").Should(haveWarnings(600))
			Expect(transcriptFor(member, first.Name, "b")).To(haveCut("near their cap"))
			Expect(transcriptFor(member, first.Name, "c")).To(haveWarnings(1))

			By("having results fill the cap, so that the stored transcript has to go")
			second := t.start(`workflow: {steps: [{name: a, run: noise}]}`)
			second.succeeds()
			Eventually(first.transcriptRecords).Should(BeEmpty())
			t.start(`workflow: {steps: [{name: a, run: "1"}]}`).succeeds()
			Expect(transcriptFor(member, first.Name, "a")).To(haveCut("gave way"))
			Expect(outputFor(member, first.Name, "a")).To(Equal("done"))
			Expect(second.output()).To(Equal(noise))
		})
	})
})
