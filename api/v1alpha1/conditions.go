package v1alpha1

// Condition types, as the kstatus conventions define them.
const (
	// ConditionReady is true for a valid Workflow, a usable ModelProvider and a succeeded run.
	ConditionReady = "Ready"
	// ConditionReconciling is true while a run has not ended.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when nothing will change until an object is corrected.
	ConditionStalled = "Stalled"
	// ConditionTriggersReady is false while a trigger of a Workflow can get no event.
	ConditionTriggersReady = "TriggersReady"
)

// Reason is a one-word cause of a state or a failure.
type Reason string

// Reasons for the state of an object.
const (
	ReasonValid            Reason = "Valid"
	ReasonInvalid          Reason = "Invalid"
	ReasonWorkflowNotFound Reason = "WorkflowNotFound"
	ReasonKeyNotFound      Reason = "KeyNotFound"
	ReasonCannotResume     Reason = "CannotResume"
	ReasonRunning          Reason = "Running"
	ReasonSucceeded        Reason = "Succeeded"
	ReasonCancelled        Reason = "Cancelled"
	ReasonArchived         Reason = "Archived"
	ReasonExpired          Reason = "Expired"
)

// Reasons for which a Forge or a trigger cannot be used.
const (
	ReasonSignInFailed  Reason = "SignInFailed"
	ReasonForgeNotFound Reason = "ForgeNotFound"
	ReasonNoHooks       Reason = "NoHooks"
	ReasonNotGranted    Reason = "NotGranted"
)

// Reasons for waiting.
const (
	ReasonApproval  Reason = "Approval"
	ReasonQuestion  Reason = "Question"
	ReasonBudgetLow Reason = "BudgetLow"
	ReasonBackOff   Reason = "BackOff"
	ReasonSuspended Reason = "Suspended"
	// ReasonDryRun is that of a run which only says what it would use again, and never starts.
	ReasonDryRun Reason = "DryRun"
	// ReasonClaimInUse is a wait for another run, whose clone is on the same existing claim.
	ReasonClaimInUse Reason = "ClaimInUse"
	// ReasonEarlierRun is a wait for another run on the same issue or pull request.
	ReasonEarlierRun Reason = "EarlierRun"
	// ReasonQueued is a wait for a place under a quota's concurrentRuns.
	ReasonQueued       Reason = "Queued"
	ReasonQuotaMissing Reason = "QuotaMissing"
	ReasonQuotaInvalid Reason = "QuotaInvalid"
	// ReasonQuota also ends an attempt, which runs again when the quota has room.
	ReasonQuota Reason = "QuotaExhausted"
	// ReasonRecordCap is a wait for room under a cap on records.
	ReasonRecordCap Reason = "RecordCap"
	// ReasonRecordUnavailable is a wait for a record that cannot be stored or read at present.
	ReasonRecordUnavailable Reason = "RecordUnavailable"
	// ReasonPodNotStarted also fails an attempt, when the cause outlasts the grace period.
	ReasonPodNotStarted Reason = "PodNotStarted"
	// ReasonNodeLost is a wait for a running attempt whose node does not answer.
	ReasonNodeLost Reason = "NodeLost"
	// ReasonRestored is that of a run from a backup, which waits for a person or for its records.
	ReasonRestored Reason = "Restored"
)

// Reasons for failure.
const (
	ReasonCommandFailed    Reason = "CommandFailed"
	ReasonEmptyAnswer      Reason = "EmptyAnswer"
	ReasonCutOff           Reason = "CutOff"
	ReasonSchemaMismatch   Reason = "SchemaMismatch"
	ReasonTurnLimit        Reason = "TurnLimit"
	ReasonNoProgress       Reason = "NoProgress"
	ReasonModelError       Reason = "ModelError"
	ReasonModelUnavailable Reason = "ModelUnavailable"
	ReasonWorkspaceError   Reason = "WorkspaceError"
	ReasonMergeConflict    Reason = "MergeConflict"
	ReasonSetupFailed      Reason = "SetupFailed"
	ReasonTimeout          Reason = "Timeout"
	ReasonInterrupted      Reason = "Interrupted"
	ReasonAgentFailed      Reason = "AgentFailed"
	ReasonServiceFailed    Reason = "ServiceFailed"
	ReasonOOMKilled        Reason = "OOMKilled"
	ReasonOutcomeUnknown   Reason = "OutcomeUnknown"
	ReasonBudgetExceeded   Reason = "BudgetExceeded"
	ReasonMaskWritten      Reason = "MaskWritten"
	ReasonHalted           Reason = "Halted"
	ReasonRejected         Reason = "Rejected"
	ReasonPushRefused      Reason = "PushRefused"
	ReasonLoopExhausted    Reason = "LoopExhausted"
	ReasonSkipWarning      Reason = "SkipWarning"
	// ReasonNeedsUnmet is why a step is skipped after the failure of one that it needs.
	ReasonNeedsUnmet Reason = "NeedsUnmet"
	// ReasonArtifactsMissing is the warning of a step of whose artifacts some were not kept.
	ReasonArtifactsMissing Reason = "ArtifactsMissing"
	// ReasonFellBack is the warning of a step that its fallback model finished.
	ReasonFellBack Reason = "FellBack"
	// ReasonUnapproved is the warning of a push whose files nobody approved.
	ReasonUnapproved       Reason = "Unapproved"
	ReasonTooFewSuccesses  Reason = "TooFewSuccesses"
	ReasonRequirementUnmet Reason = "RequirementUnmet"
	ReasonDisagreement     Reason = "Disagreement"
	ReasonFailWhen         Reason = "FailWhen"
	ReasonExpressionError  Reason = "ExpressionError"
	ReasonInternalError    Reason = "InternalError"
	ReasonRecordLost       Reason = "RecordLost"
	ReasonLimitExceeded    Reason = "LimitExceeded"
)
