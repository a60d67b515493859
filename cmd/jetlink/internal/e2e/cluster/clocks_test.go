//go:build unix

package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/jetlink/jetlink/internal/platform/retry"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/clock"
)

const (
	// driftTick is how often a drifting clock is moved, each time by a fifth of that.
	driftTick = 10 * time.Millisecond
	// driftLimit keeps what adds up over a long run within the skew that S3 accepts.
	driftLimit = 10 * time.Second
)

// clockFaults leave a process one clock that is not slow, which is what a lease needs.
// So they pass over those that another fault has struck.
func clockFaults() []fault {
	service := func(r *round) *testbed.Process { return r.strike(pick(r.rng, r.unharmed(r.Services))) }
	node := func(r *round) *testbed.Process { return &r.leader().Process }
	return []fault{
		clockFault("step a process's clock", func(r *round) func() { return r.step(service(r)) }),
		clockFault("step a NATS leader's clock", func(r *round) func() { return r.step(node(r)) }),
		clockFault("let every clock drift", (*round).drift),
	}
}

func clockFault(name string, inject func(*round) func()) fault {
	return fault{name: name, inject: inject, rare: true, needs: ownClocks}
}

// step stays well within a day, after which NATS would drop the claims of idempotency keys.
// Healing sets the clock right, and so is another step.
func (r *round) step(p *testbed.Process) func() {
	by := pick(r.rng, []time.Duration{3 * time.Second, time.Minute, 2 * time.Hour})
	if r.rng.IntN(2) == 0 {
		by = -by
	}
	r.note("    the clock of %s is off by %s", p.Name, by)
	p.Clock.SetWall(by)
	r.linger = max(r.linger, shortBudget)
	return func() { p.Clock.SetWall(0) }
}

func (r *round) drift() func() {
	const by = driftTick / 5
	var clocks []*clock.Clock
	for _, n := range r.Nodes {
		clocks = append(clocks, n.Clock)
	}
	for _, s := range r.unharmed(r.Services) {
		clocks = append(clocks, s.Clock)
	}
	ctx, stop := context.WithTimeout(r.t.Context(), driftLimit)
	var drifting sync.WaitGroup
	for _, c := range clocks {
		move := pick(r.rng, []struct{ wall, monotonic time.Duration }{{by, by}, {by, -by}, {-by, by}})
		drifting.Go(func() {
			for retry.Sleep(ctx, driftTick) {
				c.Move(move.wall, move.monotonic)
			}
		})
	}
	r.linger = max(r.linger, shortBudget)
	return func() { stop(); drifting.Wait() }
}

// setClockBack leaves a resolver that is cut off with only its monotonic clock to end its lease.
func setClockBack() fault {
	return clockFault("cut off a resolver, and set its clock back", func(r *round) func() {
		s, name := r.isolateResolver()
		s.Clock.SetWall(-time.Hour)
		heal := r.blockBehind(s, name)
		return func() { heal(); s.Clock.SetWall(0) }
	})
}

// suspendResolver leaves one with only its wall clock, as on a machine that sleeps.
func suspendResolver() fault {
	return clockFault("suspend a resolver, and its monotonic clock", func(r *round) func() {
		const forGood = 24 * time.Hour
		s, name := r.isolateResolver()
		s.Clock.Move(0, -forGood)
		s.Pause()
		asleep := time.Now()
		heal := r.blockBehind(s, name)
		return func() {
			s.Clock.Move(0, forGood-time.Since(asleep))
			s.Resume()
			heal()
		}
	})
}
