package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// The rest of a transcript is stored beside its attempt's record, and may arrive a little later.
const restDelay, restPoll = 5 * time.Second, 100 * time.Millisecond

// What a cut says.
const (
	cutNoRoom     = "the end was left out, since the cluster's records were near their cap"
	cutMissing    = "a part is missing: it gave way at a cap on the cluster's records, or could not be stored"
	cutDamaged    = "a part is damaged"
	cutUnreported = "the attempt was ended from outside, so its last moments may be missing"
	cutNone       = "no more of this attempt was stored"
	cutRunning    = "the attempt has not ended, and the rest is stored when it does"
	cutQuote      = "the whole of this text was to come with the attempt's result"
)

// transcriptReader puts the pieces of transcripts together, and says what is missing.
type transcriptReader struct {
	store records.Store
	yield func(TranscriptEntry) error
	// drafted counts the entries of attempts without a result. The next attempt recovers those again.
	drafted map[[sha256.Size]byte]int

	attempt *records.Attempt
}

func newTranscriptReader(run Run, yield func(TranscriptEntry) error) *transcriptReader {
	return &transcriptReader{store: run.Records(), yield: yield, drafted: map[[sha256.Size]byte]int{}}
}

func (r *transcriptReader) read(ctx context.Context, attempt *records.Attempt) error {
	r.attempt = attempt
	read := r.readListed
	if attempt.Transcript == nil {
		read = r.readUnlisted
	}
	if err := r.emit(startOf(attempt)); err != nil {
		return err
	}
	if err := read(ctx); err != nil {
		return err
	}
	return r.emit(endOf(attempt))
}

// readListed reads the pieces that the attempt's record names.
func (r *transcriptReader) readListed(ctx context.Context) (err error) {
	t := r.attempt.Transcript
	for part := int32(1); part <= min(t.Parts, protocol.MaxTranscriptParts) && err == nil; part++ {
		err = r.orCut(r.readPiece(ctx, records.TranscriptPartRef(t.Attempt, part)))
	}
	switch {
	case err != nil:
	case t.RestDropped:
		err = r.cut(cutNoRoom)
	case t.RestApart:
		err = r.orCut(r.awaitRest(ctx))
	default:
		err = r.unpack(t.Rest)
	}
	if err == nil && t.Draft {
		return r.cut(cutUnreported)
	}
	return err
}

func (r *transcriptReader) awaitRest(ctx context.Context) error {
	for range restDelay / restPoll {
		err := r.readPiece(ctx, records.TranscriptRestRef(r.attempt.ID))
		if !isMissing(err) || time.Since(r.attempt.Finished) > restDelay {
			return err
		}
		if err := sleep(ctx, restPoll); err != nil {
			return err
		}
	}
	return records.ErrNotFound
}

// readUnlisted looks for what there is of an attempt that is under way, that outlived its runner, or
// that was made before there were transcripts.
func (r *transcriptReader) readUnlisted(ctx context.Context) (err error) {
	a := r.attempt
	for part := int32(1); part <= protocol.MaxTranscriptParts && err == nil; part++ {
		err = r.readPiece(ctx, records.TranscriptPartRef(a.ID, part))
	}
	if err == nil || isMissing(err) {
		err = r.readPiece(ctx, records.TranscriptDraftRef(a.ID))
	}
	if err != nil && !isMissing(err) {
		return err
	}
	answer := protocol.Entry{Type: protocol.EntryAssistant, Model: a.Model, Text: a.Output}
	if a.Model == "" {
		answer.Type = protocol.EntryStdout
	}
	for _, entry := range []protocol.Entry{{Type: protocol.EntryUser, Text: a.Prompt}, answer} {
		if entry.Text == "" {
			continue
		}
		if err := r.emit(TranscriptEntry{Entry: entry}); err != nil {
			return err
		}
	}
	if a.Finished.IsZero() {
		return r.cut(cutRunning)
	}
	return r.cut(cutNone)
}

func (r *transcriptReader) readPiece(ctx context.Context, ref v1.Ref) error {
	packed, err := r.store.Get(ctx, ref)
	if err != nil {
		return fmt.Errorf("reading the transcript of %s: %w", r.attempt.Path, err)
	}
	return r.unpack(packed)
}

func isMissing(err error) bool { return errors.Is(err, records.ErrNotFound) && !IsWithheld(err) }

func (r *transcriptReader) orCut(err error) error {
	if isMissing(err) {
		return r.cut(cutMissing)
	}
	return err
}

func (r *transcriptReader) unpack(packed []byte) error {
	for entry, damage := range protocol.UnpackEntries(packed) {
		if damage != nil {
			return r.cut(cutDamaged)
		}
		if err := r.pass(entry); err != nil {
			return err
		}
	}
	return nil
}

// pass fills in a quote, and leaves out an entry that has been passed on as an earlier attempt's.
func (r *transcriptReader) pass(entry protocol.Entry) error {
	quote, whole := entry.Quote, true
	if entry.Quote = nil; quote != nil {
		var text string
		if text, whole = quote.In(&r.attempt.Result); whole {
			entry = entry.With(text)
		}
	}
	if entry.Type == EntryStart || entry.Type == EntryEnd || r.isRepeat(entry) {
		return nil
	}
	if err := r.emit(TranscriptEntry{Entry: entry}); err != nil || whole {
		return err
	}
	return r.cut(cutQuote)
}

func (r *transcriptReader) isRepeat(entry protocol.Entry) bool {
	t := r.attempt.Transcript
	drafted := (t == nil || t.Draft) && entry.Type != protocol.EntryStdout && entry.Type != protocol.EntryStderr
	if !drafted && !entry.Recovered {
		return false
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s %s %q %s", r.attempt.Path, entry.Type, entry.Call, entry.Contents()))
	repeat := entry.Recovered && r.drafted[key] > 0
	if drafted && !repeat {
		r.drafted[key]++
	} else if !drafted && repeat {
		r.drafted[key]--
	}
	return repeat
}

func (r *transcriptReader) cut(why string) error {
	return r.emit(TranscriptEntry{Entry: protocol.Entry{Type: protocol.EntryCut, Text: why}})
}

func (r *transcriptReader) emit(entry TranscriptEntry) error {
	entry.Attempt, entry.Step, entry.Path = r.attempt.ID, r.attempt.Step, r.attempt.Path
	return r.yield(entry)
}
