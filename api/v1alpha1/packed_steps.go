package v1alpha1

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"io"
)

const (
	// maxUnpackedSteps is how many steps a live run can have started before they are packed.
	maxUnpackedSteps = 50
	// recentSteps is how many of the latest steps a packed status lists, whatever their phase.
	recentSteps = 10
	// maxStepBytes is more than the steps of any run take up as JSON.
	maxStepBytes = 16 << 20
)

// Packed is the status as a cluster stores it. The API server walks every field of a run several
// times on each write, but not the inside of a string. So a long run that is under way keeps its
// steps in one string, and lists only those that are of interest now. Decoding lists them all again.
func (s WorkflowRunStatus) Packed() WorkflowRunStatus {
	if len(s.Steps) <= maxUnpackedSteps || s.Phase.Final() {
		return s
	}
	// The level is valid, and nothing can fail in encoding these types into memory.
	var packed bytes.Buffer
	compressor, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_ = json.NewEncoder(compressor).Encode(s.Steps)
	_ = compressor.Close()

	var listed []StepStatus
	for i, step := range s.Steps {
		if i >= len(s.Steps)-recentSteps || (step.Phase != PhaseSucceeded && step.Phase != PhaseSkipped) {
			listed = append(listed, step)
		}
	}
	s.Steps, s.State.PackedSteps = listed, packed.Bytes()
	return s
}

// UnmarshalJSON undoes Packed. If the packed steps are damaged, the listed ones stand, since an
// error would fail every list of runs that has this one.
func (s *WorkflowRunStatus) UnmarshalJSON(data []byte) error {
	type fields WorkflowRunStatus
	if err := json.Unmarshal(data, (*fields)(s)); err != nil || s.State.PackedSteps == nil {
		return err
	}
	if steps, err := unpackSteps(s.State.PackedSteps); err == nil {
		s.Steps = steps
	}
	s.State.PackedSteps = nil
	return nil
}

func unpackSteps(packed []byte) (steps []StepStatus, err error) {
	decompressor, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(decompressor, maxStepBytes))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &steps)
	return steps, err
}
