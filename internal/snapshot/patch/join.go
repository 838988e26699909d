package patch

import (
	"cmp"
	"slices"
	"strings"
)

// nextSection begins each section of a patch but the first.
const nextSection = "\ndiff --git "

// Join makes one patch of several for the same file. Where one does not begin with what those before it have
// left, or the file is no text, it comes after them as it is.
func Join(patches ...string) string {
	if len(patches) <= 1 {
		return strings.Join(patches, "")
	}
	// By halves, so that what has been joined is not read again for each patch.
	half := len(patches) / 2
	joined, later := Join(patches[:half]...), patches[half:]
	if whole := Join(later...); !strings.Contains(whole, nextSection) {
		return joinTwo(joined, whole)
	}
	for _, next := range later {
		joined = joinTwo(joined, next)
	}
	return joined
}

func joinTwo(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	last := strings.LastIndex(first, nextSection) + 1
	a, earlier, okFirst := parseText(first[last:])
	b, later, okSecond := parseText(second)
	// A change of the mode alone names no contents.
	if a.after.Exists() && a.after.ID == "" {
		a.before.ID, a.after.ID = b.before.ID, b.before.ID
	}
	if b.before.Exists() && b.before.ID == "" {
		b.before.ID, b.after.ID = a.after.ID, a.after.ID
	}
	both := section{a.path, a.before, b.after}
	if !okFirst || !okSecond || a.path != b.path || a.after.Entry != b.before.Entry || both.changesType() {
		return first + second
	}
	switch hunks, ok := joinHunks(earlier, later); {
	// The ids are short, so a step can give other contents the same one.
	case !ok, both.before.ID == both.after.ID && hunks != "":
		return first + second
	case both.before.Entry == both.after.Entry:
		return first[:last]
	case both.before.ID == both.after.ID:
		return first[:last] + both.modes()
	default:
		return first[:last] + both.withHunks(hunks)
	}
}

// placed is a hunk as a change to the version between two patches.
type placed struct {
	start int
	// between are the lines of that version, and other those of the version before or after it.
	between, other []string
	isLater        bool
	heading        string
}

func (p placed) end() int { return p.start + len(p.between) }

// joinHunks takes together each run of hunks that touch, since all its lines are known. It reports
// false if they disagree.
func joinHunks(earlier, later []hunk) (text string, ok bool) {
	var all []placed
	for _, h := range earlier {
		all = append(all, placed{h.afterStart, h.after, h.before, false, h.heading})
	}
	for _, h := range later {
		all = append(all, placed{h.beforeStart, h.before, h.after, true, h.heading})
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	for beforeShift, afterShift := 0, 0; len(all) > 0; {
		run, n := placed{start: all[0].start}, 0
		for ; n < len(all) && all[n].start <= run.end(); n++ {
			known := run.between[all[n].start-run.start:]
			shared := min(len(known), len(all[n].between))
			if !slices.Equal(known[:shared], all[n].between[:shared]) {
				return "", false
			}
			run.between = append(run.between, all[n].between[shared:]...)
		}
		before, okBefore := run.apply(all[:n], false)
		after, okAfter := run.apply(all[:n], true)
		if !okBefore || !okAfter {
			return "", false
		}
		writeHunks(&out, origin{run.start + beforeShift, run.start + afterShift, all[0].heading}, before, after, diffInside(before, after))
		beforeShift, afterShift, all = beforeShift+len(before)-len(run.between), afterShift+len(after)-len(run.between), all[n:]
	}
	return out.String(), true
}

// apply returns a run's lines with the hunks of one of the two patches. It reports false if those overlap.
func (p placed) apply(hunks []placed, isLater bool) (lines []string, ok bool) {
	done := 0
	for _, h := range hunks {
		if h.isLater != isLater {
			continue
		}
		if h.start-p.start < done {
			return nil, false
		}
		lines, done = append(append(lines, p.between[done:h.start-p.start]...), h.other...), h.end()-p.start
	}
	return append(lines, p.between[done:]...), true
}

// diffInside keeps the edits off the lines at both ends that they need as their context.
func diffInside(before, after []string) []edit {
	shorter, head, tail := min(len(before), len(after)), 0, 0
	for head < min(contextLines, shorter) && before[head] == after[head] {
		head++
	}
	for tail < min(contextLines, shorter-head) && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	edits := diffLines(before[head:len(before)-tail], after[head:len(after)-tail])
	for i, e := range edits {
		edits[i] = edit{Start: e.Start + head, End: e.End + head, ReplStart: e.ReplStart + head, ReplEnd: e.ReplEnd + head}
	}
	return edits
}
