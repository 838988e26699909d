package pool

import (
	"context"
	"errors"
	"time"

	"baton.dev/baton/internal/protocol"
)

var (
	// ErrNoWork tells an agent that there is nothing for it, now or later.
	ErrNoWork = errors.New("there is no work for this agent")
	// errStarting makes an agent ask again, since Launcher.Start may not have returned its id yet.
	errStarting = errors.New("the worker is not known yet")
)

// RequestWork waits until an assignment is delivered to the worker. Only the first key that a
// worker shows is ever served, so a tool cannot ask in its agent's place.
func (p *Pool) RequestWork(ctx context.Context, id, key string) (protocol.Assignment, error) {
	request := make(chan protocol.Assignment, 1)
	w, err := p.register(id, key, request)
	if err != nil {
		return protocol.Assignment{}, err
	}
	p.config.Changed()
	select {
	case assignment := <-request:
		return assignment, nil
	case <-w.onRemove:
		return protocol.Assignment{}, ErrNoWork
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.request == request {
		w.request = nil
	}
	return protocol.Assignment{}, context.Cause(ctx)
}

func (p *Pool) register(id, key string, request chan protocol.Assignment) (*worker, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.workers[id]
	if w == nil && len(p.starting) > 0 {
		return nil, errStarting
	}
	if w == nil || w.removed || (w.key != "" && w.key != key) || (w.key == "" && p.hasKey(key)) {
		return nil, ErrNoWork
	}
	if w.key == "" && !w.inherited() {
		p.workerStart = p.config.Clock.Since(w.since)
		p.config.Nodes.Started(id)
	}
	w.key, w.request, w.delay = key, request, Delay{}
	delete(p.problems, w.shape)
	return w, nil
}

func (p *Pool) hasKey(key string) bool {
	for _, w := range p.workers {
		if w.key == key {
			return true
		}
	}
	return false
}

// WorkerStart is how long the latest worker took to ask for work, or zero.
func (p *Pool) WorkerStart() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.workerStart
}

// IsRequesting reports whether a worker's agent waits in RequestWork.
func (p *Pool) IsRequesting(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.workers[id]
	return w != nil && w.request != nil
}

// Deliver answers a worker's request, and reports whether there was one.
func (p *Pool) Deliver(id string, assignment protocol.Assignment) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.workers[id]
	if w == nil || w.request == nil {
		return false
	}
	w.request <- assignment
	w.request = nil
	return true
}
