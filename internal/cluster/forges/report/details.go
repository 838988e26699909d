package report

import (
	"context"
	"regexp"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// details are the parts of a comment that come from a run's records.
type details struct {
	// messages and reviews are by the id of a wait.
	messages map[int32]string
	reviews  map[int32]*protocol.Reviewed
	// pullRequests are the addresses of those that the run has opened or updated.
	pullRequests []string
}

// plainPath ends the address of a pull request. It holds nothing that Markdown would act on.
var plainPath = regexp.MustCompile(`^(/[\w.-]+)+/\d+$`)

// readDetails leaves out what has been removed, and the files of any repository but the event's,
// since those who read this one may not be able to read that.
func readDetails(ctx context.Context, store runrecords.Store, host *v1.Forge, event *v1.Event) (d details, err error) {
	run, read := store.Run, records.ReaderOf(ctx, store)
	if run.Status.State.Version == 0 || (subject.IsLive(run) && len(run.Status.Waits) == 0) {
		return d, nil
	}
	compiled, err := migrate.LoadProgram(ctx, store, &run.Status)
	if err != nil {
		return d, ignoreLost(err)
	}
	site := strings.TrimRight(host.Spec.URL, "/")
	if !subject.IsLive(run) {
		return d, ignoreLost(d.readPullRequests(read, run, compiled, site))
	}
	git := compiled.Git()
	ownFiles := git != nil && strings.EqualFold(protocol.ForgeSite{URL: site}.PathOf(git.URL), event.Repository)
	d.messages, d.reviews = map[int32]string{}, map[int32]*protocol.Reviewed{}
	for _, wait := range run.Status.Waits[:min(len(run.Status.Waits), detailedWaits)] {
		if d.messages[wait.ID], err = read.Output(wait.MessageRef); ignoreLost(err) != nil {
			return d, err
		}
		if wait.Review == "" || !ownFiles {
			continue
		}
		if attempt, err := read.Origin(wait.Review); attempt != nil {
			d.reviews[wait.ID] = attempt.Review
		} else if ignoreLost(err) != nil {
			return d, err
		}
	}
	return d, nil
}

func (d *details) readPullRequests(read records.Reader, run *v1.WorkflowRun, compiled *program.Program, site string) error {
	for _, summary := range run.Status.Steps {
		if step := compiled.Step(summary.Name); step == nil || step.Kind != program.KindPush || summary.Phase != v1.PhaseSucceeded {
			continue
		}
		address, err := read.Output(summary.Output)
		if err != nil {
			return err
		}
		if path, onForge := strings.CutPrefix(address, site); onForge && plainPath.MatchString(path) && !slices.Contains(d.pullRequests, address) {
			d.pullRequests = append(d.pullRequests, address)
		}
	}
	return nil
}

func ignoreLost(err error) error {
	if records.IsLost(err) {
		return nil
	}
	return err
}
