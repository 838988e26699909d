package mask

import "bytes"

const startBits = 15

// starts has a mark for the hash of each form's first minForm bytes. It passes over ordinary text
// several times faster than the automaton, since no step waits for the lookup of the one before.
type starts [1 << startBits]bool

// shifts move a byte into a window, and leave the window as it is for filler. A branch would be
// mispredicted at every space.
var shifts = func() (table [256]struct{ by, in uint8 }) {
	for b := range table {
		if !isFiller[b] {
			table[b].by, table[b].in = 8, uint8(b)
		}
	}
	return table
}()

// hashOf is Fibonacci hashing of a window's last minForm bytes.
func hashOf(window uint64) uint64 {
	const multiplier = 0x9e3779b97f4a7c15 << (64 - 8*minForm) & (1<<64 - 1)
	return window * multiplier >> (64 - startBits)
}

func (s *starts) add(form string) {
	var window uint64
	for i := range minForm {
		window = window<<8 | uint64(form[i])
	}
	s[hashOf(window)] = true
}

// find returns the first range of some data in which a form may start. If there is none before it, that
// is the data's last bytes, which later ones may make into a form.
func (s *starts) find(data []byte) (from, to int) {
	to = len(data)
	var window uint64
	for i, b := range data {
		shift := &shifts[b]
		if window = window<<(shift.by&63) | uint64(shift.in); s[hashOf(window)] {
			to = i + 1
			break
		}
	}
	from = to
	for missing := minForm; missing > 0 && from > 0; {
		if from--; !isFiller[data[from]] {
			missing--
		}
	}
	return from, to
}

// skipper passes over the parts of some data in which no form starts.
type skipper struct {
	starts *starts
	data   []byte
	// doubtful is the end of the latest range in which one may. plain is the end of the text without
	// colour codes, which starts knows nothing of.
	doubtful, plain int
}

// from returns the next index at which the automaton is needed.
func (s *skipper) from(i int) int {
	if i < s.doubtful {
		return i
	}
	if i >= s.plain {
		before, _, _ := bytes.Cut(s.data[i:], []byte{escape})
		s.plain = i + len(before)
	}
	from, to := s.starts.find(s.data[i:s.plain])
	s.doubtful = i + to
	return i + from
}
