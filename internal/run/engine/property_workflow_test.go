package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// shape is a generated step, or with no name the workflow.
type shape struct {
	name             string
	members, finally []*shape
	// isFinally is set on those in a finally, and readsPhase on the leaves at or below them.
	isFinally, readsPhase bool
	// uses says that the only member is a workflow, whose input is prev. Its leaves read that.
	uses, readsInput bool

	needs                 []*shape
	when, until, failWhen condition
	jumps                 []jump
	tolerated, keepGoing  bool

	approval        bool
	approvalTimeout time.Duration
	// onlyAsks is set on an approval without work, and onReject where a rejection jumps.
	onlyAsks bool
	onReject string
	// visitTimeout is the timeout of a group, or the totalTimeout of a leaf.
	visitTimeout time.Duration

	passes      int
	exhaustedOK bool

	// items is the size of a forEach. It and minSuccess are -1 when unset.
	items, minSuccess, concurrency int
	parallel, plain, stopEarly     bool

	// reads names a step whose output a leaf's prompt includes.
	reads, session      string
	followUp, transient bool
	retries             int
	attemptTimeout      time.Duration
	// readsResults and readsDecision name steps whose results and decision the prompt includes.
	readsResults, readsDecision string
}

type jump struct {
	when condition
	to   string
}

func (s *shape) hasJumps() bool {
	return slices.ContainsFunc(s.members, func(member *shape) bool { return member.jumps != nil || member.onReject != "" })
}

func (s *shape) hasForEachMember() bool {
	return slices.ContainsFunc(s.members, func(member *shape) bool { return member.items >= 0 })
}

// upstream lists what the step needs, directly or not, each after its own needs.
func (s *shape) upstream() (all []*shape) {
	for _, needed := range s.needs {
		for _, step := range append(needed.upstream(), needed) {
			if !slices.Contains(all, step) {
				all = append(all, step)
			}
		}
	}
	return all
}

// names are those that can be used once the step has ended.
func (s *shape) names() []string {
	names := []string{s.name}
	for _, member := range s.members {
		if s.items < 0 && !s.uses {
			names = append(names, member.names()...)
		}
	}
	for _, step := range s.finally {
		names = append(names, step.names()...)
	}
	return names
}

// workflow writes the shape out for the compiler.
func (s *shape) workflow() v1.WorkflowSpec {
	group := s.step()
	return v1.WorkflowSpec{
		Steps: group.Steps, MaxTransitions: group.MaxTransitions, Timeout: group.Timeout, KeepGoing: s.keepGoing, Parallel: group.Parallel,
		Finally: group.Finally, Workflows: s.usedWorkflows(),
	}
}

// usedWorkflows writes out those that the members use, each under the name of its step.
func (s *shape) usedWorkflows() map[string]apiextensionsv1.JSON {
	used := map[string]apiextensionsv1.JSON{}
	for _, member := range s.members {
		if !member.uses {
			maps.Copy(used, member.usedWorkflows())
			continue
		}
		spec, _ := json.Marshal(member.members[0].workflow())
		used[member.name] = apiextensionsv1.JSON{Raw: spec}
	}
	return used
}

func (s *shape) step() v1.Step {
	step := v1.Step{Name: s.name, When: s.when.cel(), FailWhen: s.failWhen.cel(), ContinueOnError: s.tolerated}
	if s.members != nil {
		s.writeGroup(&step)
	} else if !s.onlyAsks {
		s.writeLeaf(&step)
	}
	s.writeFan(&step)
	for _, needed := range s.needs {
		step.Needs = append(step.Needs, needed.name)
	}
	if s.approval {
		step.Approval = &v1.Approval{Message: "after ${{ size(prev) }}", Timeout: written(s.approvalTimeout)}
	}
	if s.onReject != "" {
		step.Approval.OnReject = &v1.OnReject{Goto: s.onReject}
	}
	if s.passes > 0 {
		step.Loop = &v1.Loop{Max: int32(s.passes), Until: s.until.cel()}
		if s.exhaustedOK && s.until.isSet() {
			step.Loop.OnExhausted = v1.ExhaustedContinue
		}
	}
	for _, j := range s.jumps {
		step.Next = append(step.Next, v1.Jump{When: j.when.cel(), Goto: j.to})
	}
	return step
}

func (s *shape) writeLeaf(step *v1.Step) {
	step.Prompt = strings.Replace("{{prev}}|{{"+s.reads+"}}|", "{{}}", "", 1)
	if s.readsInput {
		step.Prompt += "{{input}}"
	}
	if s.readsResults != "" {
		step.Prompt += "${{ steps." + s.readsResults + `.results.map(r, (r.succeeded ? "+" : "-") + r.output).join() }}`
	}
	if s.readsDecision != "" {
		step.Prompt += "${{ steps." + s.readsDecision + ".decision.approved }}${{ steps." + s.readsDecision + ".decision.comment }}"
	}
	if s.readsPhase {
		step.Prompt += "${{ run.phase }}"
	}
	step.Isolation = v1.IsolationReadOnly // A successor then has no files to restore.
	step.Session, step.Retries = s.session, new(int32(s.retries))
	step.Timeout, step.TotalTimeout = written(s.attemptTimeout), written(s.visitTimeout)
	if s.followUp {
		step.FollowUp = "again " + step.Prompt
	}
	if s.transient {
		step.RetryOn = v1.RetryTransient
	}
}

func (s *shape) writeGroup(step *v1.Step) {
	step.Timeout = written(s.visitTimeout)
	if s.uses {
		step.Uses, step.With = s.name, map[string]apiextensionsv1.JSON{"input": {Raw: []byte(`"{{prev}}"`)}}
		return
	}
	for _, member := range s.members {
		step.Steps = append(step.Steps, member.step())
	}
	for _, member := range s.finally {
		step.Finally = append(step.Finally, member.step())
	}
	if s.hasJumps() {
		step.MaxTransitions = referenceTransitions
	}
}

func (s *shape) writeFan(step *v1.Step) {
	rules := v1.Concurrency{Concurrency: int32(s.concurrency), StopEarly: s.stopEarly}
	if s.minSuccess >= 0 {
		rules.MinSuccess = new(int32(s.minSuccess))
	}
	if s.parallel {
		step.Parallel = &rules
	}
	if s.items >= 0 {
		step.ForEach = &v1.ForEach{Items: fmt.Sprintf("lists.range(%d)", s.items), Concurrency: rules}
	}
	if s.plain {
		step.Join = v1.JoinPlain
	}
}

func written(timeout time.Duration) v1.Duration {
	if timeout == 0 {
		return ""
	}
	return v1.Duration(timeout.String())
}

// endsWith reports whether a name is that of one of the group's finally steps, or of one inside them.
func (s *shape) endsWith(name string) bool {
	return slices.ContainsFunc(s.finally, func(step *shape) bool { return slices.Contains(step.names(), name) })
}
