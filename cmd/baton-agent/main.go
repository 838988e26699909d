// Command baton-agent runs one attempt of a step. Baton starts it in each step's Pod.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"baton.dev/baton/internal/agent"
	_ "baton.dev/baton/internal/startup"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 0:
		os.Exit(agent.Main(context.Background()))
	case len(args) == 2 && args[0] == "install":
		if err := agent.Install(args[1]); err != nil {
			fmt.Fprintln(os.Stderr, "baton-agent:", err)
			os.Exit(1)
		}
	case len(args) == 1 && args[0] == "wait":
		// This keeps a container alive in which a hook installs the agent.
		stopped := make(chan os.Signal, 1)
		signal.Notify(stopped, syscall.SIGTERM)
		<-stopped
	default:
		fmt.Fprintln(os.Stderr, "usage: baton-agent [install DIR | wait]")
		os.Exit(2)
	}
}
