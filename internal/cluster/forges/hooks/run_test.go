package hooks

import (
	"crypto/sha256"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestRunName(t *testing.T) {
	g := NewWithT(t)
	long, body := strings.Repeat("a", maxStem-1)+".b", sha256.Sum256([]byte("one"))
	names := map[string]bool{}
	for _, name := range []string{
		runName(long, body, &v1.Event{}),
		runName(long+"c", body, &v1.Event{}),
		runName(long, body, &v1.Event{Label: "bug"}),
		runName(long, sha256.Sum256([]byte("two")), &v1.Event{}),
	} {
		g.Expect(validation.IsDNS1123Label(name)).To(BeEmpty())
		names[name] = true
	}
	g.Expect(names).To(HaveLen(4))
	g.Expect(names).To(HaveKey(runName(long, body, &v1.Event{Type: v1.EventPush})), "the type comes from a header, which is not signed")
}

func TestLargeEvents(t *testing.T) {
	text := func(size int) string { return strings.Repeat("x", size) }
	for name, c := range map[string]struct {
		event       v1.Event
		keptPayload int
		refusal     string
	}{
		"at the limits":             {event: v1.Event{Body: text(maxText), Payload: text(maxPayload)}, keptPayload: maxPayload},
		"a long payload":            {event: v1.Event{Payload: text(maxPayload + 1)}},
		"a payload that JSON grows": {event: v1.Event{Payload: strings.Repeat("<", maxPayload)}},
		"long line comments":        {event: v1.Event{Body: "x", Comments: []v1.LineComment{{Body: text(maxText)}}}, refusal: "the limit is 262144"},
		"a text that JSON grows":    {event: v1.Event{Body: strings.Repeat("<", maxText)}, refusal: "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			run, err := newRun(&v1.Workflow{}, "run", v1.Trigger{}, c.event, c.event.Body)
			if c.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(c.refusal)))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(run.Spec.Event.Payload).To(HaveLen(c.keptPayload))
		})
	}
}

func TestCountRun(t *testing.T) {
	var status v1.WorkflowStatus
	for _, c := range []struct {
		minute         int
		trigger        int32
		name           string
		allowed, added bool
	}{
		{0, 0, "a", true, true},
		{10, 0, "a", true, false},
		{30, 0, "b", true, true},
		{40, 0, "c", false, false},
		{40, 0, "b", true, false},
		{40, 1, "d", true, true},
		{61, 0, "c", true, true},
		{62, 0, "e", false, false},
	} {
		run := v1.TriggeredRun{Time: metav1.NewTime(time.Unix(int64(60*c.minute), 0)), Trigger: c.trigger, Name: c.name}
		if allowed, added := countRun(&status, run, 2); allowed != c.allowed || added != c.added {
			t.Errorf("%+v: allowed is %t, and added is %t", c, allowed, added)
		}
	}
	NewWithT(t).Expect(status.TriggeredRuns).To(HaveLen(3))
}
