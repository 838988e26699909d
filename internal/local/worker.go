package local

import (
	"context"
	"os"
	"strconv"
	"syscall"

	"baton.dev/baton/internal/agent"
	"baton.dev/baton/internal/agent/proc"
)

const (
	// envDriver holds the process id of the driver that started a worker.
	envDriver = "BATON_DRIVER"
	// lockDescriptor is where a worker inherits the lock that it shares with its driver.
	lockDescriptor = 3
)

// ServeAgent is all that a worker's process does. It returns the exit status.
func ServeAgent(ctx context.Context) int {
	if driver, err := strconv.Atoi(os.Getenv(envDriver)); err == nil {
		syscall.CloseOnExec(lockDescriptor)
		var stop context.CancelFunc
		ctx, stop = proc.WhileChildOf(ctx, driver)
		defer stop()
	}
	return agent.Main(ctx)
}
