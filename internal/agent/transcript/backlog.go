package transcript

import (
	"fmt"
	"slices"
	"time"

	"baton.dev/baton/internal/protocol"
)

const (
	// overhead is about what an entry takes beyond its contents.
	overhead = 64
	// A stream's writes are joined into one entry, within these bounds.
	joinSize, joinTime = 32 << 10, 100 * time.Millisecond
	// minQuoted is the least that is worth a quote.
	minQuoted = 64
)

var pastLimit = fmt.Sprintf("a transcript keeps its first %d MiB and its last %d KiB", protocol.MaxTranscript>>20, protocol.TranscriptTail>>10)

// item is an entry whose contents may still grow.
type item struct {
	protocol.Entry
	data []byte
	// mayQuote is where the result may turn out to have the same contents.
	mayQuote protocol.Quote
}

func (i item) size() int { return overhead + len(i.Tool) + len(i.Call) + len(i.data) }

func (i item) isStream() bool {
	return i.Type == protocol.EntryStdout || i.Type == protocol.EntryStderr
}

// queue is a list of items, with their size.
type queue struct {
	items []item
	size  int
	// sealed is how many of them are being sent as a part, and must stay as they are.
	sealed int
}

func (q *queue) push(next item) {
	if n := len(q.items); n > q.sealed {
		last := &q.items[n-1]
		if next.isStream() && last.Type == next.Type && len(last.data)+len(next.data) <= joinSize && next.At.Sub(last.At) < joinTime {
			last.data, q.size = append(last.data, next.data...), q.size+len(next.data)
			return
		}
	}
	q.items, q.size = append(q.items, next), q.size+next.size()
}

// drop removes the first items, and returns how many bytes they stood for.
func (q *queue) drop(count int) (omitted int64) {
	for i, gone := range q.items[:count] {
		omitted += gone.omits()
		q.size, q.items[i] = q.size-gone.size(), item{}
	}
	q.items, q.sealed = q.items[count:], 0
	return omitted
}

// omits is how many bytes would be missing without the item.
func (i item) omits() int64 {
	switch {
	case i.Type == protocol.EntryCut:
		return i.Omitted
	case i.Quote != nil:
		return int64(i.Quote.Length)
	}
	return int64(len(i.data))
}

// backlog is what has not been stored of a transcript. Its memory is bounded by the limits on one.
type backlog struct {
	// head is within the limit, of which taken has been used. tail has the latest of what came after that.
	head, tail queue
	taken      int
	omitted    int64
}

func (b *backlog) add(next item) {
	if len(b.tail.items) == 0 && b.taken+next.size() <= protocol.MaxTranscript {
		before := b.head.size
		b.head.push(next)
		b.taken += b.head.size - before
		return
	}
	for b.tail.push(next); len(b.tail.items) > 1 && b.tail.size-b.tail.items[0].size() >= protocol.TranscriptTail; {
		b.omitted += b.tail.drop(1)
	}
}

// seal chooses the next part, unless that has been done.
func (b *backlog) seal(limit int) []protocol.Entry {
	if h := &b.head; h.sealed == 0 {
		for size := 0; h.sealed < len(h.items) && (h.sealed == 0 || size+h.items[h.sealed].size() <= limit); h.sealed++ {
			size += h.items[h.sealed].size()
		}
	}
	return entriesOf(b.head.items[:b.head.sealed])
}

// cut puts a mark in the place of the first items. An earlier mark is among them, and is added to it.
func (b *backlog) cut(count int, why string) {
	first := mark(b.head.drop(count), why)
	b.head.items, b.head.size = slices.Insert(b.head.items, 0, first), b.head.size+first.size()
}

// cutTo cuts the start of the head, until that is smaller than a size.
func (b *backlog) cutTo(size int, why string) {
	count := 0
	for left := b.head.size + mark(0, why).size(); left >= size; count++ {
		left -= b.head.items[count].size()
	}
	b.cut(count, why)
}

// afterHead is the tail, behind the mark for what it has lost.
func (b *backlog) afterHead() []item {
	if b.omitted == 0 {
		return b.tail.items
	}
	return append([]item{mark(b.omitted, pastLimit)}, b.tail.items...)
}

// all lists the entries in order.
func (b *backlog) all() []protocol.Entry {
	return entriesOf(slices.Concat(b.head.items, b.afterHead()))
}

// close moves the tail into the head.
func (b *backlog) close() {
	for _, it := range b.afterHead() {
		b.head.items, b.head.size = append(b.head.items, it), b.head.size+it.size()
	}
	b.tail, b.omitted = queue{}, 0
}

func mark(omitted int64, why string) item {
	return item{Entry: protocol.Entry{Type: protocol.EntryCut, Omitted: omitted}, data: []byte(why)}
}

// quote replaces all contents that a result has too, and reports whether the system prompt is among them.
func (b *backlog) quote(result *protocol.Result) (system bool) {
	for _, q := range []*queue{&b.head, &b.tail} {
		for i := range q.items {
			it := &q.items[i]
			if it.Quote == nil {
				quote := it.mayQuote
				quote.Length = len(it.data)
				if text, _ := quote.In(result); quote.Of == "" || len(text) < minQuoted || text != string(it.data) {
					continue
				}
				it.Quote = &quote
			}
			system = system || it.Quote.Of == protocol.QuotedSystem
			q.size, it.data = q.size-len(it.data), nil
		}
	}
	return system
}

// printed is how much of the head is a command's standard output.
func (b *backlog) printed() (size int) {
	for _, it := range b.head.items {
		if it.Type == protocol.EntryStdout {
			size += it.size()
		}
	}
	return size
}

func entriesOf(items []item) []protocol.Entry {
	entries := make([]protocol.Entry, len(items))
	for i, it := range items {
		entries[i] = it.With(string(it.data))
	}
	return entries
}
