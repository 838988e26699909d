// Command bench measures Baton beside a baseline for each of its speed goals, prints a table and
// draws a chart. docs/performance.md has the method.
//
// A measure_ file is one part of the table, a fixture_ file is something that parts run on, and an
// engine_ file is one way to run steps as real Pods.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	v1 "baton.dev/baton/api/v1alpha1"
)

// timeLimit ends a part that hangs.
const timeLimit = 30 * time.Minute

type settings struct {
	baton, manager, corpus, chart  string
	callbackHost, namespace, image string
	managerFlags                   []string
}

type part struct {
	name    string
	measure func(context.Context, settings) ([]figure, error)
	// slow parts run only when they are named.
	slow bool
}

var parts = []part{
	{name: "gaps", measure: measureGaps},
	{name: "start", measure: measureStart},
	{name: "hook", measure: measureHook},
	{name: "fan-out", measure: measureFanOut},
	{name: "repository", measure: measureRepository},
	{name: "graph-pods", measure: measureGraphOnPods, slow: true},
	{name: "upgrade", measure: measureUpgrade, slow: true},
	{name: "runs", measure: measureRuns},
	{name: "growth", measure: measureGrowth},
	{name: "growth-operator", measure: measureOperatorGrowth, slow: true},
	{name: "graph", measure: measureGraphs},
	{name: "outputs", measure: measureOutputs},
	{name: "logs", measure: measureLogs},
	{name: "gateway", measure: measureGateway},
	{name: "grants", measure: measureGrants},
	{name: "bills", measure: measureBills},
	{name: "local", measure: measureLocalGaps},
	{name: "snapshots", measure: measureSnapshots},
	{name: "copies", measure: measureCopies},
	{name: "cli", measure: measureCommands},
	{name: "local-commands", measure: measureLocalCommands},
	{name: "cluster-commands", measure: measureClusterCommands},
	{name: "binaries", measure: measureBinaries},
	{name: "grep", measure: measureGrep},
	{name: "bucket", measure: measureBucket},
	{name: "archive", measure: measureArchive, slow: true},
	{name: "artifacts", measure: measureArtifacts, slow: true},
}

func main() {
	s := settings{
		corpus: cmp.Or(os.Getenv("CORPUS"), "examples"), callbackHost: os.Getenv("CALLBACK_HOST"),
		namespace: cmp.Or(os.Getenv("OPERATOR_NAMESPACE"), "baton-system"), image: cmp.Or(os.Getenv("TOOLCHAIN_IMAGE"), "buildpack-deps:scm"),
	}
	flag.StringVar(&s.baton, "baton", "bin/baton", "The command line's binary.")
	flag.StringVar(&s.manager, "manager", "bin/manager", "The operator's binary.")
	flag.StringVar(&s.chart, "chart", "bin/performance.svg", "Where the chart is written.")
	flag.Func("manager-flag", "A flag for the operator, such as --pprof-bind-address=localhost:6060.", func(value string) error {
		s.managerFlags = append(s.managerFlags, value)
		return nil
	})
	store := flag.String("snapshot", "", "Only take a snapshot of the current folder into this store, and print its cost.")
	flag.Parse()
	log.SetFlags(log.Ltime)
	ctrllog.SetLogger(logr.Discard())

	chosen, err := choose(flag.Args())
	err = errors.Join(err, v1.AddToScheme(scheme.Scheme))
	switch {
	case err != nil:
	case *store != "":
		err = printSnapshotCost(*store)
	default:
		err = run(s, chosen)
	}
	if err != nil {
		log.Fatalln("bench:", err)
	}
}

func choose(names []string) (chosen []part, err error) {
	var known []string
	for _, p := range parts {
		known = append(known, p.name)
		if slices.Contains(names, p.name) || (len(names) == 0 && !p.slow) {
			chosen = append(chosen, p)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no part %q; the parts are %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

// run goes on after a part has failed, so that the others' figures are not lost.
func run(s settings, chosen []part) (failures error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var all []figure
	for _, p := range chosen {
		log.Println("measuring", p.name)
		limited, cancel := context.WithTimeout(ctx, timeLimit)
		figures, err := p.measure(limited, s)
		cancel()
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", p.name, err))
			log.Println(p.name, "failed:", err)
		} else {
			fmt.Printf("%s\n\n%s\n", p.name, table(figures))
			all = append(all, figures...)
		}
		if ctx.Err() != nil {
			return failures
		}
	}
	if panels := panelsOf(all); len(panels) > 0 {
		log.Println("drawing", s.chart)
		failures = errors.Join(failures, os.WriteFile(s.chart, chart(panels), 0o644)) //nolint:gosec // A picture.
	}
	return failures
}
