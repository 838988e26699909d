package activity_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/protocol"
)

func readLines(printed *bytes.Buffer) (lines []protocol.Activity) {
	protocol.ReadActivity(printed, func(line protocol.Activity) { lines = append(lines, line) })
	return lines
}

func details(lines []protocol.Activity) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.Detail)
	}
	return texts
}

func TestOutputHasTheSameLinesHoweverItIsWritten(t *testing.T) {
	text := "one\r\n\r\n\ntwo\n\r10%\r20%\r\r\n" + strings.Repeat("長", 400) + "\nno end"
	for _, size := range []int{1, 2, 7, len(text)} {
		synctest.Test(t, func(t *testing.T) {
			var printed bytes.Buffer
			log := activity.NewLog(&printed, 1, time.Now)
			output := log.Output(protocol.EntryStderr)
			for chunk := range slices.Chunk([]byte(text), size) {
				_, _ = output.Write(chunk)
			}
			log.EndOutput()
			want := []string{"one", "", "", "two", "10%", "20%", strings.Repeat("長", 333), strings.Repeat("長", 67), "no end"}
			NewWithT(t).Expect(details(readLines(&printed))).To(Equal(want), "in writes of %d", size)
		})
	}
}

func TestALineWithoutAnEndIsPrintedSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var printed bytes.Buffer
		g, log := NewWithT(t), activity.NewLog(&printed, 1, time.Now)
		output := log.Output(protocol.EntryStdout)
		fmt.Fprint(output, "Building...")
		time.Sleep(time.Second)
		synctest.Wait()
		g.Expect(details(readLines(&printed))).To(Equal([]string{"Building..."}))
		fmt.Fprint(output, "\nnext\n")
		g.Expect(details(readLines(&printed))).To(Equal([]string{"next"}))
	})
}

func TestAFloodIsThinnedOutAndEveryLineIsAccountedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var printed bytes.Buffer
		g, log := NewWithT(t), activity.NewLog(&printed, 1, time.Now)
		output := log.Output(protocol.EntryStdout)
		for n := range 100_000 {
			if fmt.Fprintln(output, n+1); n%1000 == 0 {
				time.Sleep(10 * time.Millisecond)
			}
		}
		log.EndOutput()
		lines, last := readLines(&printed), 0
		g.Expect(len(lines)).To(BeNumerically("~", 6000, 1000))
		for _, line := range lines {
			last += line.Skipped + 1
			g.Expect([]any{line.N, line.Detail}).To(Equal([]any{last, fmt.Sprint(last)}))
		}
		g.Expect(last).To(Equal(100_000))
		kept, _ := log.Summary()
		g.Expect(details(kept)).To(Equal(details(lines[len(lines)-20:])))
	})
}
