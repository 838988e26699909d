package main

import (
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
)

func prompt(name string) v1.Step { return v1.Step{Name: name, Prompt: "Go on from this: {{prev}}"} }

// chainOf is prompts named s1, s2 and so on.
func chainOf(length int) (steps []v1.Step) {
	for i := range length {
		steps = append(steps, prompt(fmt.Sprint("s", i+1)))
	}
	return steps
}

// conditionalChainOf is a chain in which each later step has a condition and a template.
func conditionalChainOf(length int) []v1.Step {
	steps := chainOf(length)
	for i := 1; i < length; i++ {
		steps[i].When = fmt.Sprintf("steps.%s.succeeded", steps[i-1].Name)
		steps[i].Prompt = fmt.Sprintf("Go on with {{input}} from {{%s}}", steps[i-1].Name)
	}
	return steps
}

func loopOf(step v1.Step, passes int) v1.Step {
	step.Loop = &v1.Loop{Max: int32(passes)}
	return step
}

// fanOf runs copies of a step, atOnce at a time. Zero is the default.
func fanOf(step v1.Step, copies, atOnce int) v1.Step {
	step.ForEach = &v1.ForEach{Items: fmt.Sprintf("lists.range(%d)", copies), Concurrency: v1.Concurrency{Concurrency: int32(atOnce)}}
	return step
}

func withoutVolume(steps ...v1.Step) v1.WorkflowSpec {
	return v1.WorkflowSpec{Workspace: &v1.Workspace{Type: v1.WorkspaceNone}, Steps: steps}
}
