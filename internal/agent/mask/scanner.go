package mask

import "slices"

// maxGap is the longest run of filler inside a match.
const maxGap = 1024

// span is a range of a stream that is to be masked.
type span struct {
	start, end int64
	mask       string
}

// scanner finds the secrets in a stream that it is given piece by piece.
type scanner struct {
	*matcher
	// spans are in order, and do not overlap.
	spans []span
	// found lists the parts that have occurred whole.
	found   []int
	isFound map[int]bool

	state  int32
	filler filler
	// offset is that of the next byte, and end that behind the last one that was not filler.
	offset, end int64
	// offsets is a ring with those of the latest bytes that were not filler, of which there have been count.
	offsets [headLength]int64
	count   uint
	// tails are the long forms whose heads have matched.
	tails []tail
}

type tail struct {
	form int32
	rest string
}

func (s *scanner) scan(data []byte) {
	skip := skipper{starts: &s.starts, data: data}
	for i := 0; i < len(data); i++ {
		if s.state == 0 && len(s.tails) == 0 && s.filler == inText {
			i = skip.from(i)
		}
		b := data[i]
		if s.filler.takes(b) {
			continue
		}
		offset := s.offset + int64(i)
		s.endGap(offset)
		if len(s.tails) > 0 {
			s.followTails(b, offset)
		}
		s.offsets[s.count%headLength], s.end = offset, offset+1
		s.count++
		s.state = s.next(s.state, b)
		if form := s.states[s.state].form; form != 0 {
			s.match(form)
		}
	}
	s.offset += int64(len(data))
	s.endGap(s.offset)
}

// endGap gives up the matches that are under way, if filler has gone on for too long.
func (s *scanner) endGap(offset int64) {
	if offset-s.end > maxGap {
		s.state, s.tails = 0, nil
	}
}

// startOf is the offset of the first of the latest bytes that were not filler.
func (s *scanner) startOf(length int) int64 { return s.offsets[(s.count-uint(length))%headLength] }

// settled is the offset before which no further span can start.
func (s *scanner) settled() int64 {
	if depth := s.states[s.state].depth; depth > 0 {
		return s.startOf(int(depth))
	}
	if len(s.tails) > 0 {
		return s.end
	}
	return s.offset
}

// match takes the forms whose heads end at the latest byte.
func (s *scanner) match(first int32) {
	for i := first; i != 0; i = s.forms[i].next {
		f := &s.forms[i]
		if s.public()[s.parts[f.part].Value] {
			continue
		}
		s.cover(s.startOf(f.headLength), s.end, f.part)
		if f.tail == "" {
			s.note(f.part)
		} else if !slices.ContainsFunc(s.tails, func(t tail) bool { return t.form == i }) {
			s.tails = append(s.tails, tail{i, f.tail})
		}
	}
}

func (s *scanner) followTails(b byte, offset int64) {
	kept := s.tails[:0]
	for _, t := range s.tails {
		if t.rest[0] != b {
			continue
		}
		part := s.forms[t.form].part
		s.cover(s.end, offset+1, part)
		if t.rest = t.rest[1:]; t.rest == "" {
			s.note(part)
		} else {
			kept = append(kept, t)
		}
	}
	s.tails = kept
}

// cover adds a span, which takes in those that it touches, and the mask of the one that starts first.
func (s *scanner) cover(start, end int64, part int) {
	added := span{start, end, s.parts[part].mask}
	for n := len(s.spans); n > 0 && s.spans[n-1].end >= added.start; n-- {
		if last := s.spans[n-1]; last.start < added.start {
			added.start, added.mask = last.start, last.mask
		}
		s.spans = s.spans[:n-1]
	}
	s.spans = append(s.spans, added)
}

func (s *scanner) note(part int) {
	if s.isFound == nil {
		s.isFound = map[int]bool{}
	}
	if !s.isFound[part] {
		s.isFound[part], s.found = true, append(s.found, part)
	}
}
