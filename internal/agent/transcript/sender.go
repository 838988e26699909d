package transcript

import (
	"context"
	"errors"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"baton.dev/baton/internal/protocol"
)

const (
	// A part is sent once there is minPart for it, and holds up to maxPart of a longer backlog.
	minPart, maxPart = 512 << 10, 2 << 20
	// outputDelay is the pause before each draft of a long standard output.
	outputDelay = 2 * time.Second
	// firstDelay spares a short attempt any request.
	firstDelay = 100 * time.Millisecond
	// Drafts are sent at once until draftBurst is used up, and then one in each draftInterval.
	draftBurst, draftInterval = 16, 250 * time.Millisecond
	// refreshInterval is how often an unchanged draft is sent, since a new leader has none.
	refreshInterval = 20 * time.Second
	// drainTime is how long the last parts may hold up the result.
	drainTime = 15 * time.Second
)

// Broker takes a transcript. Both methods keep trying until they have a final answer.
type Broker interface {
	// StoreTranscript stores a part. They count from 1.
	StoreTranscript(ctx context.Context, part int32, packed []byte) error
	// DraftTranscript gives the broker all that follows the stored parts, in case no result does.
	DraftTranscript(ctx context.Context, parts int32, packed []byte) error
}

// Sender sends what a Recorder gets, in the background.
type Sender struct {
	*Recorder
	broker Broker
	parts  int32
	// outputSent is when a draft last had a long standard output.
	outputSent time.Time
	stop       context.CancelFunc
	done       chan struct{}
}

// Send starts sending, which goes on until End even if the context ends.
func (r *Recorder) Send(ctx context.Context, broker Broker) *Sender {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Sender{Recorder: r, broker: broker, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		drafts := rate.NewLimiter(rate.Every(draftInterval), draftBurst)
		sleep(ctx, firstDelay, nil)
		for ctx.Err() == nil {
			wait, err := s.sendNext(ctx, drafts)
			if err != nil {
				return // The result takes along what is left.
			}
			sleep(ctx, wait, r.changed)
		}
	}()
	return s
}

func sleep(ctx context.Context, limit time.Duration, woken <-chan struct{}) {
	select {
	case <-time.After(limit):
	case <-woken:
	case <-ctx.Done():
	}
}

// sendNext sends a part or a draft, and says how long nothing more is to be sent unless there is a change.
func (s *Sender) sendNext(ctx context.Context, drafts *rate.Limiter) (time.Duration, error) {
	s.mu.Lock()
	head, printed := s.backlog.head.size, s.backlog.printed()
	s.mu.Unlock()
	switch {
	case head-printed >= minPart:
		return 0, s.sendPart(ctx)
	case head >= minPart:
		return s.sendOutput(ctx)
	}
	if err := drafts.Wait(ctx); err != nil {
		return 0, err
	}
	s.mu.Lock()
	grown := s.backlog.head.size >= minPart
	s.mu.Unlock()
	if grown {
		return 0, nil
	}
	return refreshInterval, s.sendDraft(ctx)
}

// sendOutput keeps a long standard output in the draft while that has room. The result has it too, and
// the attempts of a run share the text of their results, but not of their parts.
func (s *Sender) sendOutput(ctx context.Context) (time.Duration, error) {
	s.mu.Lock()
	oldest := s.backlog.head.items[0].At
	s.mu.Unlock()
	if wait := outputDelay - min(s.now().Sub(oldest), s.now().Sub(s.outputSent)); wait > 0 {
		return wait, nil
	}
	rest := s.rest()
	if len(rest) > protocol.MaxTranscriptRest {
		return 0, s.sendPart(ctx)
	}
	s.outputSent = s.now()
	return refreshInterval, s.broker.DraftTranscript(ctx, s.parts, rest)
}

func (s *Sender) sendDraft(ctx context.Context) error {
	if rest := s.rest(); len(rest) > 0 && len(rest) <= protocol.MaxTranscriptRest {
		return s.broker.DraftTranscript(ctx, s.parts, rest)
	}
	return nil
}

// Flush ends the sending with a last draft, for an attempt whose result is likely to be turned away.
func (s *Sender) Flush(ctx context.Context) {
	s.stop()
	<-s.done
	s.drain(ctx)
	_ = s.sendDraft(ctx) // An earlier one remains.
}

func (s *Sender) sendPart(ctx context.Context) error {
	s.mu.Lock()
	entries := s.backlog.seal(maxPart)
	s.mu.Unlock()
	err := s.broker.StoreTranscript(ctx, s.parts+1, protocol.PackEntries(entries))
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settle(err)
}

// settle takes the answer to the sealed part, and leaves a mark in its place if there is no room for it.
func (s *Sender) settle(err error) error {
	head := &s.backlog.head
	if refusal, refused := errors.AsType[protocol.RefusedError](err); refused {
		// A mark that was a part by itself would be refused again and again.
		s.backlog.cut(min(max(head.sealed, 2), len(head.items)), string(refusal))
		return nil
	}
	if err == nil {
		s.parts++
		head.drop(head.sealed)
	}
	return err
}

func (s *Sender) rest() []byte {
	s.mu.Lock()
	entries := s.backlog.all()
	s.mu.Unlock()
	return protocol.PackEntries(entries)
}

// End returns the transcript for a result. It quotes the given texts, which the attempt's record must
// have unchanged. It waits for the broker only if too much is left for a result to take along.
func (s *Sender) End(ctx context.Context, prompt, output string) *protocol.Transcript {
	s.stop()
	<-s.done
	if !utf8.ValidString(output) {
		output = ""
	}
	s.mu.Lock()
	transcript := &protocol.Transcript{Attempt: s.attempt, System: asStored(s.system)}
	quoted := s.backlog.quote(&protocol.Result{Prompt: asStored(prompt), Output: output, Transcript: transcript})
	s.mu.Unlock()
	if !quoted && len(transcript.System) <= maxExcerpt {
		transcript.System = ""
	}
	if transcript.Rest = s.rest(); len(transcript.Rest) > protocol.MaxTranscriptRest {
		s.drain(ctx)
		transcript.Rest = s.rest()
	}
	transcript.Parts = s.parts
	return transcript
}

// drain sends parts until little is left, and cuts what it cannot send. It sends the tail too, which
// may hold one large entry.
func (s *Sender) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &s.backlog
	for b.close(); b.head.size >= minPart; {
		if s.settle(s.broker.StoreTranscript(ctx, s.parts+1, protocol.PackEntries(b.seal(maxPart)))) != nil {
			b.cutTo(minPart, "they could not be sent in time")
		}
	}
}
