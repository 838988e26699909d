package runner

import (
	"cmp"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/workflow/program"
)

// Config is all that a runner needs. Fields from Workers on are optional.
type Config struct {
	// ID is the run's UID, and Namespace is empty in a local run.
	ID, Namespace string
	Program       *program.Program
	// Status is the stored status, in which the state is empty for a new run.
	Status        v1.WorkflowRunStatus
	Store         Store
	Launcher      pool.Launcher
	DefaultBudget v1.Amount
	Log           logr.Logger

	// Workers are those that earlier runners made and that may still run. An attempt whose worker
	// is not among them is lost.
	Workers []string
	// Owner names this process in the status, until the runner hands the run over.
	Owner string
	// Inheritance is what Resume returned, for a new run that goes on from another.
	Inheritance *engine.Inheritance
	// Quotas bind the run together with others.
	Quotas Quotas
	Trace  Trace
	// Parts keeps blobs. Without it, they are records.
	Parts Parts
	// Caches keeps those that last across runs.
	Caches Caches
	// RoomForTranscript reports whether the records may take a piece of one. If the piece is to be a record
	// apart, it is counted from then on.
	RoomForTranscript func(size int, apart bool) bool
	// Spares bounds the spare workers of all the runs that share it.
	Spares *pool.Spares
	// Reserve is how many spares to start beyond the forecast, where workers are cheap.
	Reserve int
	// SpareIdle is how long a spare is kept unused.
	SpareIdle time.Duration
	// StartGrace is how long a step waits for a worker that cannot start.
	StartGrace time.Duration
	// ShutdownGrace bounds the writes and removals with which the runner leaves.
	ShutdownGrace time.Duration
	// Cache and Durations may be shared between runs.
	Cache     *Cache
	Durations *Durations
	Clock     clock.WithDelayedExecution
}

// Defaults of Config.
const (
	DefaultSpareIdle     = 10 * time.Minute
	DefaultStartGrace    = 5 * time.Minute
	DefaultShutdownGrace = 3 * time.Second
	DefaultCacheSize     = 16 << 20
)

func (c Config) withDefaults() Config {
	if c.Clock == nil {
		c.Clock = clock.RealClock{}
	}
	if c.Quotas == nil {
		c.Quotas = noQuotas{}
	}
	if c.Parts == nil {
		c.Parts = noParts{}
	}
	if c.RoomForTranscript == nil {
		c.RoomForTranscript = func(int, bool) bool { return true }
	}
	if c.Cache == nil {
		c.Cache = NewCache(DefaultCacheSize)
	}
	if c.Durations == nil {
		c.Durations = NewDurations()
	}
	c.SpareIdle = cmp.Or(c.SpareIdle, DefaultSpareIdle)
	c.StartGrace = cmp.Or(c.StartGrace, DefaultStartGrace)
	c.ShutdownGrace = cmp.Or(c.ShutdownGrace, DefaultShutdownGrace)
	return c
}
