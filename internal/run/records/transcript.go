package records

import (
	"fmt"
	"regexp"

	v1 "baton.dev/baton/api/v1alpha1"
)

// The pieces of a transcript that are not in its attempt's record are stored like records, as packed
// entries. Nothing but a reader of transcripts needs them, so they may be missing.

// TranscriptPartRef names one of the parts of an attempt's transcript, which count from 1.
func TranscriptPartRef(attempt, part int32) v1.Ref {
	return v1.Ref(fmt.Sprintf("t%d-%d", attempt, part))
}

// TranscriptRestRef names what follows the parts.
func TranscriptRestRef(attempt int32) v1.Ref { return v1.Ref(fmt.Sprintf("t%d-rest", attempt)) }

// TranscriptDraftRef names what followed the parts when the attempt lost its runner.
func TranscriptDraftRef(attempt int32) v1.Ref { return v1.Ref(fmt.Sprintf("t%d-draft", attempt)) }

var transcriptName = regexp.MustCompile(`^t\d+-(\d+|rest|draft)$`)

// IsTranscript reports whether a name is that of a piece of a transcript.
func IsTranscript(ref v1.Ref) bool { return transcriptName.MatchString(string(ref)) }

// WithoutTranscript is an attempt's record as a successor inherits it. The transcript stays with the run that made it.
func (r *Record) WithoutTranscript() *Record {
	record, attempt := *r, *r.Attempt
	record.Attempt, attempt.Transcript = &attempt, nil
	return &record
}
