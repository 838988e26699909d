package compile

// Limits on a workflow.
const (
	// MaxSteps is the number of steps that a workflow may declare, groups and used workflows included.
	MaxSteps = 500
	// MaxDepth is the number of levels to which steps nest. Top-level steps are the first.
	MaxDepth = 4
	// MaxUseDepth is the number of used workflows that may be inside each other.
	MaxUseDepth = 8
	// MaxPasses is the largest loop.max.
	MaxPasses = 10_000

	maxRetries    = 100
	maxNameLength = 128
	// maxFullNameLength is that of STEP.NAME, which the status holds for each step of a used workflow.
	maxFullNameLength = 256
	maxUsedBytes      = 4 << 20

	// These bound the search for the models that a template can name.
	maxModelsOfStep     = 32
	maxEvaluationsAhead = 25_000
	maxTextAhead        = 4 << 10
)

// DefaultModel is the alias for steps that name no model, and FastModel the one that a low budget
// downgrades to.
const (
	DefaultModel = "default"
	FastModel    = "fast"
)
