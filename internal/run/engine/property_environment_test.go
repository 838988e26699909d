package engine_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
)

// environment is all that a run meets. The engine and the reference get the same one, and what it
// does depends only on what it is asked, so their clocks must agree.
type environment struct {
	model  func(request) answer
	person func(path, message string) decision
}

// request is what an agent is given. Earlier holds the prompts of its session, one to a line.
type request struct {
	Path            string
	Try             int
	Prompt, Earlier string
}

type answer struct {
	output   string
	succeeds bool
	takes    time.Duration
}

type decision struct {
	approves bool
	comment  string
	after    time.Duration
}

// attempt is a request that was made, with times from the start of the run.
type attempt struct {
	Request      request
	Began, Ended time.Duration
	Succeeded    bool
}

func newEnvironment(seed uint64) environment {
	dice := func(asked ...any) *rand.Rand {
		hash := fnv.New64a()
		fmt.Fprint(hash, asked...)
		return rand.New(rand.NewPCG(seed, hash.Sum64()))
	}
	// Times are in microseconds, as the status keeps them, so two are hardly ever the same.
	upTo := func(dice *rand.Rand, most time.Duration) time.Duration {
		return time.Second + time.Duration(dice.Int64N(int64(most))).Truncate(time.Microsecond)
	}
	return environment{
		model: func(asked request) answer {
			dice := dice(asked)
			return answer{output: fmt.Sprintf("%08x", dice.Uint32())[:1+dice.IntN(2)], succeeds: dice.IntN(4) > 0, takes: upTo(dice, 8*time.Second)}
		},
		person: func(path, message string) decision {
			dice := dice(path, " ", message)
			return decision{approves: dice.IntN(4) > 0, comment: fmt.Sprint(dice.IntN(10)), after: upTo(dice, 15*time.Second)}
		},
	}
}

// simulation runs the engine in an environment.
type simulation struct {
	*enginetest.Run
	environment
	began    time.Time
	attempts []attempt

	// requests holds those of all attempts, and decisions those of the open waits, by their ids.
	requests  map[int32]request
	decisions map[int32]timedDecision
}

type timedDecision struct {
	engine.Decided
	at time.Time
}

func newSimulation(env environment) *simulation {
	return &simulation{environment: env, requests: map[int32]request{}, decisions: map[int32]timedDecision{}}
}

func (s *simulation) answer(c call) reply {
	asked := request{Path: string(c.Path), Try: int(c.Try), Prompt: c.Text}
	for _, prompt := range c.Earlier {
		asked.Earlier += prompt + "\n"
	}
	s.requests[c.Attempt] = asked
	answer := s.model(asked)
	if !answer.succeeds {
		return slow(boom, answer.takes)
	}
	return slow(says(answer.output), answer.takes)
}

// finish takes a run, which has s.answer for its agents, from its start to its end.
func (s *simulation) finish(run *enginetest.Run, inheritance *engine.Inheritance) error {
	s.Run, s.began = run, run.Now
	var event engine.Event = engine.Started{DefaultBudget: v1.Amount{USD: v1.Dollar, Tokens: 1}, Inheritance: inheritance}
	for event != nil {
		err := s.Apply(event)
		if err != nil {
			return err
		}
		s.observe(event)
		event, err = s.next()
		if err != nil {
			return err
		}
	}
	return nil
}

// observe notes an attempt that has ended, and puts each new wait to the person.
func (s *simulation) observe(event engine.Event) {
	if finished, is := event.(engine.Finished); is {
		s.attempts = append(s.attempts, attempt{
			Request: s.requests[finished.ID], Succeeded: finished.Failure == nil,
			Began: finished.Started.Sub(s.began), Ended: finished.Finished.Sub(s.began),
		})
	}
	for _, wait := range s.Status.Waits {
		if _, asked := s.decisions[wait.ID]; asked {
			continue
		}
		decision, spec := s.person(string(wait.Path), wait.Message), v1.DecisionSpec{Wait: wait.ID, Action: v1.ActionReject}
		spec.Message = decision.comment
		if decision.approves {
			spec.Action = v1.ActionApprove
		}
		s.decisions[wait.ID] = timedDecision{engine.Decided{DecisionSpec: spec}, s.Now.Add(decision.after)}
	}
}

// next is the first to come of what the run waits for and what the person decides.
func (s *simulation) next() (engine.Event, error) {
	event, err := s.Next()
	if wake := s.Engine.Desired(&s.Status).Wake; event == nil && !wake.IsZero() {
		// Only the timeout of an approval is left, for which Next does not let time pass.
		event, s.Now = engine.Held{}, wake
	}
	for _, wait := range s.Status.Waits {
		if decision := s.decisions[wait.ID]; event == nil || decision.at.Before(s.Now) {
			event, s.Now = decision.Decided, decision.at
		}
	}
	return event, err
}

func (s *simulation) isInFinally(a attempt) bool {
	return s.Engine.Program.Step(v1.Path(a.Request.Path).Step()).InFinally()
}
