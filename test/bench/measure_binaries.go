package main

import (
	"context"
	"debug/elf"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"baton.dev/baton/internal/protocol"
)

const processRounds = 41

// measureBinaries finds the size of each program, and what a start costs.
func measureBinaries(ctx context.Context, s settings) (figures []figure, err error) {
	dir := filepath.Dir(s.baton)
	for _, program := range []struct {
		name string
		goal goal
	}{{"baton-agent", atMost(30)}, {"baton", atMost(98)}, {"manager", goal{}}, {"baton-ui", goal{}}} {
		size, err := strippedSize(filepath.Join(dir, program.name))
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{title: "`" + program.name + "`, stripped", value: size, goal: program.goal})
	}
	starts, err := measureStartCosts(ctx, dir)
	return append(figures, starts...), err
}

// strippedSize is that of the part of a program that is loaded, which is all that -ldflags '-s -w' leaves.
func strippedSize(path string) (quantity, error) {
	file, err := elf.Open(path)
	if err != nil {
		return quantity{}, err
	}
	defer file.Close()
	var end uint64
	for _, segment := range file.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	return quantity{float64(end) / 1e6, "MB"}, nil
}

// measureStartCosts ends an agent at its first request, by answering that there is no work.
func measureStartCosts(ctx context.Context, dir string) ([]figure, error) {
	var requests atomic.Int64
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusGone)
	}))
	defer broker.Close()
	env := []string{protocol.EnvBroker + "=" + broker.URL, protocol.EnvRun + "=bench", protocol.EnvIdentityFile + "=" + os.DevNull, "HOME=" + os.TempDir()}
	start := func(name string, args ...string) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			cmd := exec.CommandContext(ctx, name, args...)
			cmd.Env = env
			if err := cmd.Run(); err != nil {
				return 0, err
			}
			return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
		}
	}
	took, err := medians(processRounds, start("gofmt"), start(filepath.Join(dir, "baton-agent")), start(filepath.Join(dir, "baton"), "version"))
	if err != nil {
		return nil, err
	}
	if requests.Load() != processRounds {
		return nil, errors.New("an agent has not asked for work exactly once")
	}
	const small = "`gofmt` without input"
	return []figure{
		{title: "CPU time of an agent up to its first request", value: millis(took[1]), baseline: millis(took[0]), against: small},
		{title: "CPU time of " + batonVersion, value: millis(took[2]), baseline: millis(took[0]), against: small},
	}, nil
}
