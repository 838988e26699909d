package engine

import (
	"maps"
	"time"

	"baton.dev/baton/internal/workflow/program"
)

// Demand counts workers, by the key of their shape.
type Demand map[string]Need

// Need is a number of workers of one shape.
type Need struct {
	Shape program.Shape
	Count int
}

func (d Demand) plus(other Demand) Demand {
	return d.combine(other, func(a, b int) int { return a + b })
}

func (d Demand) atLeast(other Demand) Demand {
	return d.combine(other, func(a, b int) int { return max(a, b) })
}

// combine changes neither of the two, and may return one of them.
func (d Demand) combine(other Demand, count func(a, b int) int) Demand {
	if len(other) == 0 {
		return d
	} else if len(d) == 0 {
		return other
	}
	combined := maps.Clone(d)
	for key, need := range other {
		combined[key] = Need{need.Shape, count(d[key].Count, need.Count)}
	}
	return combined
}

// forecast is what may come next from some point of a workflow. It never looks past an approval.
type forecast struct {
	workers Demand
	// passes is set where a way leads out of the part looked at, with no attempt or with short ones.
	passes bool
	// used is the workers that those attempts use up, and took is how long they take.
	used Demand
	took time.Duration
}

// or adds an alternative. Only one way is taken, so they can share their workers.
func (f forecast) or(other forecast) forecast {
	return forecast{f.workers.atLeast(other.workers), f.passes || other.passes, f.used.atLeast(other.used), max(f.took, other.took)}
}

// and adds something that happens at the same time.
func (f forecast) and(other forecast) forecast {
	both := forecast{workers: f.workers.plus(other.workers)}
	if f.passes && other.passes {
		both.passes, both.used, both.took = true, f.used.plus(other.used), max(f.took, other.took)
	}
	return both
}

// then adds what comes after, if it can be reached. That is looked at with what is left of the horizon.
func (f forecast) then(h Horizon, after func(Horizon) forecast) forecast {
	if !f.passes {
		return f
	}
	h.used += f.took
	next := after(h)
	whole := forecast{workers: f.workers.atLeast(f.used.plus(next.workers))}
	if next.passes {
		whole.passes, whole.used, whole.took = true, f.used.plus(next.used), f.took+next.took
	}
	return whole
}

// ends is the forecast without the ways that lead out of it.
func (f forecast) ends() forecast { return forecast{workers: f.workers} }
