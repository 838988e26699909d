// Package migrate opens what earlier releases stored. It is the only place that knows their layouts.
//
// Version 1 differs from the present one in these ways:
//   - A run stored its workflow's spec, and compiled that at each load (Program).
//   - A failure named the timeout that had run out only in its message (Record, State).
//   - A session kept a reply's reasoning, and not the reply as it came (Record).
//   - The state did not list the attempts that a resume must not use again (Excluded).
//   - Fingerprints did not depend on a failed copy or member before them (Program).
//   - A local run pushed from its user's own checkout (AskBeforePush).
//   - The state did not record how each fan-out ended (FanOutEnds).
//   - A webhook was not called for a cancel (ReportsCancel).
package migrate

import v1 "baton.dev/baton/api/v1alpha1"

// ReportsCancel is false for a run of version 1, or an upgrade would report every cancel of the past.
func ReportsCancel(status *v1.WorkflowRunStatus) bool { return status.State.Version != 1 }
