package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"sync"
	"time"
)

// The moments of a step.
const (
	start = "start"
	end   = "end"
)

// promptPattern finds the step's name in a model request.
var promptPattern = regexp.MustCompile(`This is step ([\w-]+)\.`)

func prompt(step string) string { return "This is step " + step + "." }

// clock notes when it first hears of each moment.
type clock struct {
	moments sync.Map
}

type moment struct {
	once   sync.Once
	passed chan struct{}
	at     time.Time
}

func (c *clock) moment(step, which string) *moment {
	m, _ := c.moments.LoadOrStore(step+"/"+which, &moment{passed: make(chan struct{})})
	return m.(*moment)
}

func (c *clock) stamp(step, which string) {
	m := c.moment(step, which)
	m.once.Do(func() {
		m.at = time.Now()
		close(m.passed)
	})
}

// at is the time of a moment that has passed.
func (c *clock) at(step, which string) time.Time { return c.moment(step, which).at }

func (c *clock) awaitEnd(ctx context.Context, step string) error {
	select {
	case <-c.moment(step, end).passed:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for the end of %s: %w", step, ctx.Err())
	}
}

// handler takes the stamps of commands, and plays a model whose every reply takes stepTime.
func (c *clock) handler(model http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /stamp/{step}/{which}", func(_ http.ResponseWriter, r *http.Request) {
		c.stamp(r.PathValue("step"), r.PathValue("which"))
	})
	mux.HandleFunc("POST /v1/", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		match := promptPattern.FindSubmatch(body)
		if err != nil || match == nil {
			http.Error(w, "the request names no step", http.StatusBadRequest)
			return
		}
		c.stamp(string(match[1]), start)
		time.Sleep(stepTime)
		r.Body = io.NopCloser(bytes.NewReader(body))
		model.ServeHTTP(w, r)
		c.stamp(string(match[1]), end)
	})
	return mux
}
