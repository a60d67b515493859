//go:build unix

package cluster

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/platform/retry"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
	"github.com/jetlink/jetlink/streams"
)

// moveLimit is how long a write to a link that moves may wait.
const moveLimit = 5 * time.Second

// TestResharding moves the links while clients work, with no other fault. With -faults it goes
// on, up to the most shards and back, and holds writes to their limit.
func TestResharding(t *testing.T) {
	t.Parallel()
	rng, r := rand.New(rand.NewPCG(cmp.Or(*seedFlag, 1), 0)), newHarness(t)
	r.withHistory(false)
	r.addGateway(fullBudget())
	r.addResolver(fullBudget())
	r.addProjector()
	r.awaitService()
	w := startWorkload(r, fork(rng))
	counts := []int{3}
	if long() {
		counts = append(counts, streams.MaxShards, shards)
	}
	s := span{from: r.Now(), unharmed: r.Services}
	for _, count := range counts {
		// On a busy machine it can time out, and it is safe to repeat.
		r.await(func() error { return r.Run(t.Context(), "admin", "init", "--shards", strconv.Itoa(count)) })
		r.note("the store has %d shards", count)
		if routing := r.routing(); routing.Shards() != count || routing.Moving() {
			t.Fatalf("init has returned with the routing %+v", routing)
		}
		w.through(r.awaitService)
	}
	s.to = r.Now()
	w.finish()
	r.judge()
	ops := r.Ops()
	if w.checkRedirects(ops, s) == 0 {
		t.Error("no known link was visited during the move")
	}
	var slowest history.Op
	for _, op := range ops {
		if op.Start >= s.from && op.End <= s.to && op.End-op.Start > slowest.End-slowest.Start {
			slowest = op
		}
	}
	if t.Logf("the slowest request: %s", slowest); long() && slowest.End-slowest.Start > moveLimit {
		t.Errorf("it took more than %s", moveLimit)
	}
}

// reshardFaults change the number of shards. They keep at least those that other faults aim at.
func reshardFaults() []fault {
	return []fault{
		{name: "reshard", rare: true, slow: true, inject: func(r *round) func() { return r.reshard(false) }},
		{name: "reshard, and kill init", rare: true, slow: true, inject: func(r *round) func() { return r.reshard(true) }},
	}
}

// reshard returns as links are closed, so that the round's later faults strike in the move.
// Those may keep init from ever ending, so healing ends it, and the projectors finish alone.
func (r *round) reshard(kill bool) func() {
	before := r.routing()
	count := shards + (before.Shards()-shards+1+r.rng.IntN(3))%4
	ctx, stop := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		defer stop()
		if err := r.Run(ctx, "admin", "init", "--shards", strconv.Itoa(count)); ctx.Err() == nil {
			r.note("    going from %d shards to %d: %v", before.Shards(), count, err)
		}
	})
	// An earlier fault of the round may keep it from beginning.
	err := retry.Until(ctx, retry.Policy{Pause: 10 * time.Millisecond, Timeout: 20 * time.Second}, func() (bool, error) {
		fence, err := r.store.Shards()[0].Fence(ctx)
		return fence.Routing != nil && fence.Routing.Step > before.Step, err
	})
	r.note("    the move has begun: %t", err == nil)
	if kill {
		stop()
	}
	return func() {
		stop()
		running.Wait()
	}
}

// routing returns the store's, as it is now.
func (r *harness) routing() *eventlog.Routing {
	r.await(func() error {
		_, err := r.store.Shards()[0].Head(r.t.Context())
		return err
	})
	return r.store.Routing()
}
