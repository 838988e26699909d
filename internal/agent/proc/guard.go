package proc

import (
	"context"
	"os"
	"syscall"
)

// signalled is added to the number of a fatal signal to give an exit status, as shells do.
const signalled = 128

// Guard runs this program once more as a child, with the given environment, and returns its exit
// status. No process can clean up after its own SIGKILL, but of two, the survivor can: the guard
// ends the child's tree, and the child is expected to watch the guard with WhileChildOf.
func Guard(ctx context.Context, env Env) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	args := append([]string{self}, os.Args[1:]...)
	child, err := Command{Args: args, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}.Start(context.WithoutCancel(ctx))
	if err != nil {
		return 0, err
	}
	defer EndTree()
	defer context.AfterFunc(ctx, func() { _ = child.cmd.Process.Signal(syscall.SIGTERM) })()
	if err := child.Wait(); child.cmd.ProcessState == nil {
		return 0, err
	}
	if status, ok := child.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalled + int(status.Signal()), nil
	}
	return child.cmd.ProcessState.ExitCode(), nil
}
