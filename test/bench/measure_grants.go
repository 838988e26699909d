package main

import (
	"context"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

// loopCalls is the length of an ordinary agent loop, whose conversation grows by 2 KB a call.
const loopCalls = 50

// measureGrants counts the writes that keep a budget and a quota ahead of an agent's calls.
func measureGrants(ctx context.Context, s settings) ([]figure, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	model := startModel()
	defer model.Close()
	before, after := newGate(1), newGate(1)
	loop := func(ctx context.Context, agent *kubelet.Agent, _ *protocol.Assignment) (string, error) {
		err := before.pass(ctx)
		for turn := 1; turn <= loopCalls && err == nil; turn++ {
			err = call{body: conversation(turn), words: 200}.make(ctx, agent.Link.Gateway())
		}
		if err != nil {
			return "", err
		}
		return "Done.", after.pass(ctx)
	}
	return simulate(ctx, s, scenario{modelURL: model.URL, pod: working(fail, loop), measure: func(ctx context.Context, sim *simulation) ([]figure, error) {
		if err := sim.bindQuota(ctx); err != nil {
			return nil, err
		}
		if _, err := sim.submit(ctx, withoutVolume(prompt("loop"))); err != nil {
			return nil, err
		}
		if err := await(ctx, before.full); err != nil {
			return nil, err
		}
		used, err := sim.during(ctx, func() error {
			close(before.open)
			return await(ctx, after.full)
		})
		return []figure{{title: "API writes a call, under a budget and a quota", value: number(used.writes / loopCalls), goal: atMost(0.2)}}, err
	}})
}
