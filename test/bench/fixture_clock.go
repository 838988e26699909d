package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// trialLimit ends a trial whose steps do not run. The slowest takes under two minutes.
const trialLimit = 4 * time.Minute

// clock is a server that every step calls when it starts and when it ends, so that one clock
// outside the Pods times them all. A command calls /start and /end. A prompt calls the model.
type clock struct {
	address *net.TCPAddr
	server  *http.Server
	// mux lets a part bring a model of its own.
	mux *http.ServeMux
	// limit is trialLimit, unless a part needs longer.
	limit time.Duration

	mu    sync.Mutex
	trial *trial
}

// trial is one timing of some steps, each of which takes stepTime.
type trial struct {
	steps    int
	stepTime time.Duration
	// ended gets a token for each step.
	ended chan struct{}
	timeline
}

// timeline holds moments in their order.
type timeline struct {
	began        time.Time
	starts, ends []time.Time
}

func startClock(ctx context.Context, host string) (*clock, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	c := &clock{address: listener.Addr().(*net.TCPAddr), mux: mux, limit: trialLimit, trial: &trial{}}
	mux.HandleFunc("GET /start", func(http.ResponseWriter, *http.Request) { c.stampStart() })
	mux.HandleFunc("GET /end", func(http.ResponseWriter, *http.Request) { c.stampEnd() })
	mux.HandleFunc("POST /v1/", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(c.stampStart())
		c.stampEnd()
		answer(w, r, 1, func() {})
	})
	c.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go c.server.Serve(listener) //nolint:errcheck // It ends when the clock is closed.
	return c, nil
}

func (c *clock) close() error { return c.server.Close() }

func (c *clock) url() string { return "http://" + c.address.String() }

func (c *clock) stampStart() (stepTime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trial.starts = append(c.trial.starts, time.Now())
	return c.trial.stepTime
}

func (c *clock) stampEnd() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trial.ends = append(c.trial.ends, time.Now())
	select {
	case c.trial.ended <- struct{}{}:
	default: // A step too many, which time reports.
	}
}

// command is a bash script that is one step of a trial.
func (c *clock) command(t *trial) string {
	return fmt.Sprintf("%s; sleep %g; %s", c.call("start"), t.stepTime.Seconds(), c.call("end"))
}

// call is a bash command that requests a path.
func (c *clock) call(path string) string {
	return fmt.Sprintf(`exec 3<>/dev/tcp/%s/%d; printf 'GET /%s HTTP/1.0\r\n\r\n' >&3; read -r <&3`, c.address.IP, c.address.Port, path)
}

// signal returns a bash command, and a channel that is closed when that has run.
func (c *clock) signal() (command string, ran <-chan struct{}) {
	path, called := "signal/"+rand.Text(), make(chan struct{})
	c.mux.HandleFunc("GET /"+path, func(http.ResponseWriter, *http.Request) { close(called) })
	return c.call(path), called
}

// time launches steps and waits for their ends.
func (c *clock) time(ctx context.Context, steps int, stepTime time.Duration, launch launcher) (timeline, error) {
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	t := &trial{steps: steps, stepTime: stepTime, ended: make(chan struct{}, steps)}
	c.mu.Lock()
	c.trial, t.began = t, time.Now()
	c.mu.Unlock()
	for err := launch(ctx, t); ; err = await(ctx, t.ended) {
		c.mu.Lock()
		seen := t.timeline
		c.mu.Unlock()
		switch {
		case err != nil:
			return seen, fmt.Errorf("after %d of %d steps: %w", len(seen.ends), steps, err)
		case len(seen.starts) > steps:
			return seen, fmt.Errorf("%d steps have started instead of %d", len(seen.starts), steps)
		case len(seen.ends) >= steps:
			return seen, nil
		}
	}
}

// launcher sets a trial's steps going. It may return before they have ended.
type launcher func(context.Context, *trial) error

func (t timeline) firstStart() time.Duration { return t.starts[0].Sub(t.began) }
func (t timeline) lastEnd() time.Duration    { return t.ends[len(t.ends)-1].Sub(t.began) }

// gaps are the times from the latest end before each start to that start.
func (t timeline) gaps() (gaps samples) {
	for _, start := range t.starts {
		if ended, _ := slices.BinarySearchFunc(t.ends, start, time.Time.Compare); ended > 0 {
			gaps = append(gaps, start.Sub(t.ends[ended-1]))
		}
	}
	return gaps
}

func await(ctx context.Context, happened <-chan struct{}) error {
	select {
	case <-happened:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
