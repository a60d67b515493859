//go:build unix

package cluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jetlink/jetlink/internal/control"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

// resumeLimit is how long creates may stop when one NATS node is lost.
const resumeLimit = 15 * time.Second

// round is some faults that overlap, and the recovery from them.
type round struct {
	*workload
	rng *rand.Rand
	// struck are the services that are excused from answering.
	struck []*testbed.Service
	// lost is the NATS node that is gone, and lostAt since when.
	lost   *testbed.Node
	lostAt time.Duration
	// linger is how much longer the faults last once creates work.
	linger time.Duration
	heals  [endings][]func()

	// tail is the one that the round fills until it is trimmed.
	tail       filledTail
	sealerTrap *trapped
	// hurried has the trim come before the faults that would delay it.
	hurried bool
}

// span is a part of the history, and the services that were unharmed in it.
type span struct {
	from, to time.Duration
	unharmed []*testbed.Service
	// lostAt is when a NATS node was lost for long enough to be replaced, or zero.
	lostAt time.Duration
}

func (r *round) strike(s *testbed.Service) *testbed.Process {
	r.struck = append(r.struck, s)
	return &s.Process
}

func (r *round) lose(n *testbed.Node) *testbed.Process {
	r.lost, r.lostAt = n, r.Now()
	return &n.Process
}

func (r *round) unharmed(all []*testbed.Service) []*testbed.Service {
	return slices.DeleteFunc(slices.Clone(all), func(s *testbed.Service) bool { return slices.Contains(r.struck, s) })
}

func (r *round) workingGateways() []*testbed.Service { return r.unharmed(r.gateways) }

func (r *round) victims() (names []string) {
	for _, s := range r.struck {
		names = append(names, s.Name)
	}
	if r.lost != nil {
		names = append(names, r.lost.Name)
	}
	return names
}

// play waits for the cluster to be whole, injects the faults in order, heals
// them, and waits for the service to come back.
func (w *workload) play(rng *rand.Rand, faults ...fault) span {
	r := &round{workload: w, rng: rng}
	s := span{from: r.Now()}
	w.rest(r.awaitWhole)
	outlast, brief := rng.IntN(2) == 0, time.Duration(200+rng.IntN(3000))*time.Millisecond
	inject := func(at stage) {
		for _, f := range faults {
			if f.stage == at {
				r.note("%s", f.name)
				r.heals[f.ends], outlast = append(r.heals[f.ends], f.inject(r)), outlast || f.outlast
				time.Sleep(time.Duration(rng.IntN(300)) * time.Millisecond)
			}
		}
	}
	trims := w.alwaysTrims || slices.ContainsFunc(faults, func(f fault) bool { return f.stage != afterFill })
	if trims {
		r.chooseShard()
		inject(beforeFill)
		for _, f := range faults {
			if f.prepare != nil {
				f.prepare(r)
			}
		}
		r.fill()
		inject(atSealing)
	}
	if r.hurried {
		r.awaitTrim()
		r.heal(afterTrim)
	}
	inject(afterFill)
	if len(r.heals[beforeCreates]) > 0 {
		time.Sleep(brief)
		r.heal(beforeCreates)
		brief = 0
	}
	if outlast && r.lost != nil {
		s.lostAt, brief = r.lostAt, 0
		r.awaitCreates()
	}
	time.Sleep(max(brief, r.linger))
	r.note("    healing %s", r.victims())
	r.heal(withRound)
	if trims && !r.hurried {
		r.awaitTrim()
		r.heal(afterTrim)
	}
	w.through(r.awaitService)
	r.note("    everything works")
	s.to, s.unharmed = r.Now(), r.unharmed(r.Services)
	return s
}

func (r *round) heal(at ending) {
	inAnyOrder(r.rng, r.heals[at])
	r.heals[at] = nil
}

// awaitCreates waits until the service works around a lost node.
func (r *round) awaitCreates() {
	// Until then a gateway may be writing under a permit from before the loss.
	time.Sleep(r.lostAt + control.WriteWindow - r.Now())
	r.through(func() {
		for _, gateway := range r.workingGateways() {
			for shard := range shards {
				r.newLink(gateway, shard)
			}
		}
	})
	r.note("    creates work without %s", r.lost.Name)
}

func unanswered(op history.Op) error {
	if op.Unknown() {
		return errors.New(op.String())
	}
	return nil
}

// checkRedirects requires every visit of an anchor to succeed, on each unharmed
// resolver whose budget outlasts an election. It returns how many there were.
func (w *workload) checkRedirects(ops []history.Op, s span) (visits int) {
	w.t.Helper()
	for _, resolver := range s.unharmed {
		if resolver.Budget != fullBudget() {
			continue
		}
		for _, op := range ops {
			if op.Kind != history.Visit || op.Process != resolver.Name || op.Start < s.from || op.End > s.to || !slices.Contains(w.anchors, op.Name) {
				continue
			}
			if visits++; !op.Redirected() {
				w.t.Errorf("a known link did not redirect: %s", op)
				break
			}
		}
	}
	return visits
}

// longestStop returns the longest time for which an unharmed gateway acknowledged
// no keyed create in some shard.
func (w *workload) longestStop(ops []history.Op, s span) (longest time.Duration, where string) {
	for _, gateway := range w.gateways {
		for shard := 0; shard < shards && slices.Contains(s.unharmed, gateway); shard++ {
			last := s.lostAt
			for _, op := range ops {
				if op.Kind != history.Create || !op.OK() || op.Process != gateway.Name || op.End < s.lostAt || op.End > s.to ||
					!strings.HasSuffix(op.Destination, keyedMark) || w.shardOf(op.Link.Name) != shard {
					continue
				}
				if stop := w.longestWithoutRest(last, op.End); stop > longest {
					longest, where = stop, fmt.Sprintf("%s, shard %d, from %.3fs", gateway.Name, shard, last.Seconds())
				}
				last = op.End
			}
		}
	}
	return longest, where
}

// longestWithoutRest returns the longest part of a period in which clients sent creates.
func (w *workload) longestWithoutRest(from, to time.Duration) (longest time.Duration) {
	for _, rest := range w.rests {
		if rest.from < to && from < rest.to {
			longest, from = max(longest, rest.from-from), rest.to
		}
	}
	return max(longest, to-from)
}
