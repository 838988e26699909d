package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/prometheus/procfs"
)

// operator is the manager's process, at its default settings.
type operator struct {
	process    *os.Process
	metricsURL string
	killed     atomic.Bool
	exited     chan struct{}
}

// startOperator calls died on an exit that kill did not cause.
func startOperator(ctx context.Context, s settings, kubeconfig []byte, died func(error)) (*operator, error) {
	brokerPort, brokerErr := freePort(ctx)
	metricsPort, metricsErr := freePort(ctx)
	dir, err := os.MkdirTemp("", "bench")
	if err := errors.Join(brokerErr, metricsErr, err); err != nil {
		return nil, err
	}
	access := filepath.Join(dir, "kubeconfig")
	cmd := exec.CommandContext(ctx, s.manager, append([]string{
		"--kubeconfig=" + access, "--namespace=" + s.namespace, "--agent-image=agent", "--zap-log-level=error",
		"--service=", "--pod-ip=127.0.0.1", fmt.Sprint("--broker-port=", brokerPort),
		fmt.Sprint("--metrics-bind-address=127.0.0.1:", metricsPort), "--health-probe-bind-address=0", "--hook-bind-address=127.0.0.1:0",
	}, s.managerFlags...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	err = os.WriteFile(access, kubeconfig, 0o600)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	o := &operator{process: cmd.Process, metricsURL: fmt.Sprintf("http://127.0.0.1:%d/metrics", metricsPort), exited: make(chan struct{})}
	go func() {
		defer close(o.exited)
		defer os.RemoveAll(dir)
		_ = cmd.Wait()
		if !o.killed.Load() {
			died(fmt.Errorf("the operator ended (%s): %s", cmd.ProcessState, &stderr))
		}
	}()
	return o, nil
}

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (o *operator) kill() {
	o.killed.Store(true)
	_ = o.process.Kill() // It may have ended already.
	<-o.exited
}

// memory is resident memory, the binary's own pages included: now, and at its highest so far.
func (o *operator) memory() (now, peak quantity, err error) {
	process, err := procfs.NewProc(o.process.Pid)
	if err != nil {
		return now, peak, err
	}
	status, err := process.NewStatus()
	return mebibytes(status.VmRSS), mebibytes(status.VmHWM), err
}
