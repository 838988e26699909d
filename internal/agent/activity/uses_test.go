package activity_test

import (
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/protocol"
)

func TestOverlappingCallsAreTimedApart(t *testing.T) {
	var now time.Time
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	work := func(timed bool) []protocol.ToolUse {
		log := activity.NewLog(io.Discard, 1, func() time.Time { return now })
		log.Timed, now = timed, at(1)
		log.Tool("read", "a")
		log.Tool("read", "b")
		now = at(2)
		log.ToolFailed("read", "b", "no such file")
		log.ToolEnded("read", "b")
		now = at(3)
		log.ToolEnded("read", "a")
		log.Tool("read", "a")
		log.Remarkf("no call")
		return log.ToolUses()
	}
	g := NewWithT(t)
	g.Expect(work(false)).To(BeEmpty())
	g.Expect(work(true)).To(Equal([]protocol.ToolUse{
		{Tool: "read", Detail: "a", Started: at(1), Finished: at(3)},
		{Tool: "read", Detail: "b", Error: "no such file", Started: at(1), Finished: at(2)},
		{Tool: "read", Detail: "a", Started: at(3)},
	}))
}
