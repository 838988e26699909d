package activity

import (
	"bytes"
	"slices"
	"time"

	"baton.dev/baton/internal/agent/transcript"
	"baton.dev/baton/internal/protocol"
)

const (
	// maxLine is where a longer line of output is broken.
	maxLine = 1000
	// Output is printed as it comes, in units of a line or lineUnit bytes: outputBurst at once, and then
	// outputRate a second. Beyond that, only the latest lines are printed, once in each outputPause.
	lineUnit, outputBurst, outputRate = 200, 5000, 1000
	outputPause                       = 200 * time.Millisecond
	// lastLines is how many those are, and how many the result repeats, as far as they fit into lastBytes.
	lastLines, lastBytes = 20, 4 << 10
)

// Output prints one of a command's streams, line by line. What is written to it must have been masked.
type Output struct {
	log    *Log
	stream protocol.EntryType
	// The log's lock guards the rest.
	partial []byte
	// ended says that the last line has been printed, although its line feed may still come.
	ended bool
	// stale is set by the first pause that finds a partial line, so that the next one prints it.
	stale bool
}

// Output returns a writer for a stream. EndOutput must follow the last write.
func (l *Log) Output(stream protocol.EntryType) *Output {
	l.mu.Lock()
	defer l.mu.Unlock()
	o := &Output{log: l, stream: stream}
	l.streams = append(l.streams, o)
	return o
}

// Write takes a carriage return for the end of a line, as a progress bar means it.
func (o *Output) Write(p []byte) (int, error) {
	l := o.log
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.flush()
	now := l.now()
	for rest := p; len(rest) > 0; {
		room := rest[:min(len(rest), maxLine+1-len(o.partial))]
		end := bytes.IndexAny(room, "\r\n")
		if end < 0 {
			o.partial, o.ended, rest = append(o.partial, room...), false, rest[len(room):]
			if len(o.partial) > maxLine {
				o.print(now, transcript.WholeCharacters(o.partial[:maxLine]))
			}
			continue
		}
		feed := room[end] == '\n'
		if o.partial = append(o.partial, room[:end]...); len(o.partial) > 0 || feed && !o.ended {
			o.print(now, len(o.partial))
			o.ended = true
		}
		o.ended, rest = o.ended && !feed, rest[end+1:]
	}
	if l.pause == nil && (len(o.partial) > 0 || l.waiting > 0) {
		l.pause = time.AfterFunc(outputPause, l.afterPause)
	}
	return len(p), nil
}

// print makes a line of the first bytes of the partial one.
func (o *Output) print(now time.Time, length int) {
	l := o.log
	l.lines++
	line := protocol.Activity{N: l.lines, Attempt: l.attempt, At: now, Stream: o.stream, Detail: string(o.partial[:length])}
	o.partial, o.stale = slices.Delete(o.partial, 0, length), false
	if len(l.output) == lastLines {
		l.output = slices.Delete(l.output, 0, 1)
	}
	l.output = append(l.output, line)
	if l.waiting == 0 && l.rate.AllowN(now, 1+length/lineUnit) {
		l.print(line)
	} else {
		l.waiting++
	}
}

// afterPause prints the lines that wait, and those that have no end for long, such as a question.
func (l *Log) afterPause() {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.flush()
	l.pause = nil
	for _, o := range l.streams {
		whole := transcript.WholeCharacters(o.partial)
		if whole > 0 && o.stale {
			o.print(l.now(), whole)
			o.ended = true
		} else if o.stale = whole > 0; o.stale && l.pause == nil {
			l.pause = time.AfterFunc(outputPause, l.afterPause)
		}
	}
	l.printWaiting()
}

// EndOutput prints what is left of the streams.
func (l *Log) EndOutput() {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.flush()
	for _, o := range l.streams {
		if len(o.partial) > 0 {
			o.print(l.now(), len(o.partial))
		}
	}
	l.printWaiting()
}

func (l *Log) printWaiting() {
	skipped := max(0, l.waiting-len(l.output))
	for _, line := range l.output[len(l.output)-(l.waiting-skipped):] {
		line.Skipped, skipped = skipped, 0
		l.print(line)
	}
	l.waiting = 0
}

// lastOutput is the end of the output, for those who have not seen it live.
func (l *Log) lastOutput() []protocol.Activity {
	first := len(l.output)
	for size := 0; first > 0 && size+len(l.output[first-1].Detail) <= lastBytes; first-- {
		size += len(l.output[first-1].Detail)
	}
	return l.output[first:]
}
