// Command baton runs workflows on this machine, and submits and steers them on a cluster.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"baton.dev/baton/internal/cli"
	_ "baton.dev/baton/internal/startup"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // A second Ctrl-C does not wait for a clean stop.
	os.Exit(cli.Main(ctx, cli.Process{
		Args: os.Args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Version: version(),
	}))
}

// release is set by the linker in "make dist".
var release string

// version is the release, or else the tag or the commit that the go command stamped on the binary.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
