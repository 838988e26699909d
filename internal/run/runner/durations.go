package runner

import (
	"time"

	"k8s.io/utils/lru"

	"baton.dev/baton/internal/run/deadline"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// maxDurations is how many steps are remembered.
	maxDurations = 10_000
	// horizonStarts is the horizon in starts of a worker. Workers that start together are slower than one.
	horizonStarts = 2
	// maxHorizon keeps one slow pull of an image from starting many workers.
	maxHorizon = 10 * time.Second
	// A command that has never run is taken for short, though not for shorter than shortestGuess.
	// So a forecast goes past guessedCommands of them.
	guessedCommands = 4
	shortestGuess   = 100 * time.Millisecond
	// Steps have the machine to themselves for this part of the horizon, and for at most maxHeadStart.
	headStartsInHorizon = 16
	maxHeadStart        = 100 * time.Millisecond
)

// Durations remembers how long the steps of workflows have taken, which says how many workers to
// start ahead. It is lost with the process, and a wrong entry costs only a wait or an idle worker.
type Durations struct{ entries *lru.Cache }

// NewDurations makes an empty memory, which runs may share.
func NewDurations() *Durations { return &Durations{lru.New(maxDurations)} }

// stepTimes is one run's part of a Durations.
type stepTimes struct {
	*Durations
	namespace, workflow string
}

type durationKey struct{ namespace, workflow, step string }

func (s stepTimes) get(step string) (time.Duration, bool) {
	value, known := s.entries.Get(durationKey{s.namespace, s.workflow, step})
	took, _ := value.(time.Duration)
	return took, known
}

// add weighs the latest attempt as much as all before it.
func (s stepTimes) add(results []result) {
	for _, result := range results {
		attempt := result.record
		took := attempt.Finished.Sub(attempt.Started)
		if earlier, known := s.get(attempt.Step); known {
			took = (took + earlier) / 2
		}
		s.entries.Add(durationKey{s.namespace, s.workflow, attempt.Step}, took)
	}
}

// horizon covers the attempts that would begin before a worker that is started now is ready.
func (s stepTimes) horizon(workerStart time.Duration) engine.Horizon {
	within := min(horizonStarts*workerStart, maxHorizon)
	return engine.Horizon{Within: within, Expect: func(step *program.Step) time.Duration {
		if took, known := s.get(step.Name); known {
			return took
		} else if step.Kind == program.KindRun {
			return max(within/guessedCommands, shortestGuess)
		}
		return within
	}}
}

// sparesFrom is when spares may be started, or zero for at once. Starting a worker takes the CPU from
// steps that are just beginning, so those go first if none is expected to end before a spare is ready.
func sparesFrom(running []engine.Task, horizon engine.Horizon) (from time.Time) {
	for _, task := range running {
		if horizon.Expect(task.Step) < horizon.Within {
			return time.Time{}
		}
		from = deadline.Earliest(from, task.Attempt.Since.Add(min(horizon.Within/headStartsInHorizon, maxHeadStart)))
	}
	return from
}
