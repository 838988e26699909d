package local_test

import (
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/local/localtest"
)

func TestCopiesAreKeptOnlyIfAStepMayFollow(t *testing.T) {
	for steps, want := range map[string]bool{
		"{name: a, COPY}, {name: b, run: ls}":                                              false,
		"{name: g, parallel: {}, steps: [{name: a, COPY}, {name: b, COPY}]}":               false,
		"{name: g, parallel: {concurrency: 1}, steps: [{name: a, COPY}, {name: b, COPY}]}": true,
		"{name: a, COPY}, {name: b, COPY}":                                                 true,
		"{name: g, loop: {max: 2}, steps: [{name: a, COPY}]}":                              true,
	} {
		p := localtest.Program(t, "steps: ["+strings.ReplaceAll(steps, "COPY", "isolation: Scratch, run: ls")+"]")
		NewWithT(t).Expect(local.MakesCopiesInTurn(p)).To(Equal(want), steps)
	}
}

func TestNoCopyIsReusedOnATmpfs(t *testing.T) {
	g := NewWithT(t)
	g.Expect(local.CanReuseCopies("/dev/shm")).To(BeFalse())
	if runtime.GOOS == "linux" {
		g.Expect(local.CanReuseCopies("/proc")).To(BeTrue())
	}
}
