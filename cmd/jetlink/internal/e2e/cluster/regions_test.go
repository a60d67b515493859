//go:build unix

package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/s3test"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
	"github.com/jetlink/jetlink/streams/event"
)

const (
	// distance is the way from one region to another, and again back.
	distance = 40 * time.Millisecond
	// regionResumeLimit is how long creates may stop when a region is lost.
	regionResumeLimit = 30 * time.Second
)

// regionLoss is a way to lose a region.
type regionLoss string

const (
	killRegion    regionLoss = "kill"
	cutOffRegion  regionLoss = "cut off"
	destroyRegion regionLoss = "destroy"
)

// regional is a cluster with a node and a gateway in each of three regions.
type regional struct {
	*harness
	// writer is the node of the write region.
	writer *testbed.Node
	// resumed has, for each loss or switch, when creates were seen to work again. Clients may
	// rest after that, which must not pass for a stop.
	resumed []time.Duration
}

func newRegional(t *testing.T) *regional {
	buildBinaries(t)
	return &regional{harness: newHarnessOf(t, testbed.Config{Jetlink: jettest.Binary(t), Regions: []string{"eu", "us", "ap"}})}
}

// populate calls add for each region, and waits until everything works from the first.
func (r *regional) populate(add func(i int)) {
	for i, n := range r.Nodes {
		r.region = n.Region
		r.addGateway(fullBudget())
		add(i)
	}
	r.SetDistance(distance)
	r.switchTo(r.Nodes[0])
	r.awaitService()
	r.awaitOrder()
}

func (r *regional) switchTo(n *testbed.Node) {
	began := time.Now()
	// On a busy machine it can time out, and it is safe to repeat.
	r.await(func() error { return r.Run(r.t.Context(), "admin", "init", "--write-region", n.Region) })
	r.writer = n
	r.note("    %s is the write region, after %s", n.Region, time.Since(began).Round(100*time.Millisecond))
}

// awaitOrder waits until the write region leads every stream, and every process uses its own region's node.
func (r *regional) awaitOrder() {
	r.t.Helper()
	r.await(func() error {
		for _, s := range r.Services {
			for n, proxy := range s.Proxies {
				if n.Region == s.Region && proxy.Connections() == 0 {
					return fmt.Errorf("%s does not use %s", s.Name, n.Name)
				}
			}
		}
		return r.Admin(r.t.Context(), func(ctx context.Context, js jetstream.JetStream) (err error) {
			list := js.ListStreams(ctx)
			for info := range list.Info() {
				if info.Cluster == nil || info.Cluster.Leader != r.writer.Name {
					err = fmt.Errorf("%s is not led from %s", info.Config.Name, r.writer.Region)
				}
			}
			return errors.Join(err, list.Err())
		})
	})
}

// TestRegions loses the write region while clients work. With -faults it loses so many regions,
// as TestFaults then does: in every way and while the history is sealed, with planned switches between.
func TestRegions(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*seedFlag, 1)
	if long() {
		seed = cmp.Or(*seedFlag, 1+rand.Uint64N(1e9))
	}
	t.Logf("seed %d", seed)
	loseRegions(t, rand.New(rand.NewPCG(seed, 0)), max(*faultsFlag, 1))
}

func loseRegions(t *testing.T, rng *rand.Rand, losses int) outcome {
	r := newRegional(t)
	r.checkInit()
	if long() {
		r.withPostgres()
		r.withHistory(s3test.Expected())
	}
	r.populate(func(i int) {
		if long() {
			r.addResolver(shortBudget)
		}
		if long() || i < 2 {
			r.addProjector()
		}
	})
	w := startWorkload(r.harness, fork(rng))
	var spans []span
	for i := range losses {
		// Six rounds lose the write region and another in each way.
		lost, way := r.writer, []regionLoss{killRegion, cutOffRegion, destroyRegion}[i%3]
		if i%6 >= 3 {
			lost = r.besides(lost, rng)
		}
		spans = append(spans, w.play(fork(rng), r.loseRegion(lost, way)...))
		w.rest(r.awaitOrder)
		if long() && i%3 == 0 {
			spans = append(spans, r.plannedSwitch(w, rng))
		}
	}
	w.finish()
	r.judge()
	ops := r.Ops()
	for i, s := range spans {
		visits := w.checkRedirects(ops, s)
		s.to = r.resumed[i]
		stop, where := w.longestStop(ops, s)
		t.Logf("from %.3fs, creates stopped for at most %s, and %d redirects of known links were required", s.lostAt.Seconds(), stop.Round(100*time.Millisecond), visits)
		if visits == 0 {
			t.Error("no redirect was tried")
		}
		if long() && stop > regionResumeLimit {
			t.Errorf("creates stopped for %s on %s", stop, where)
		}
		spans[i].lostAt = 0 // The tally would hold it to the limit for one node.
	}
	t.Logf("%d operations judged, across %+v", len(ops), r.sealings())
	return outcome{w, spans, losses}
}

// checkInit needs a store without a write region.
func (r *regional) checkInit() {
	run := func(args ...string) jettest.Result {
		return jettest.RunWith(r.t, []string{"JETLINK_NATS=" + r.URLs("admin")}, append([]string{"init"}, args...)...)
	}
	r.await(func() error {
		if said := run("--write-region", "mars"); said.Status != 1 || !strings.Contains(said.Stderr, "are in ap, eu, us") {
			return fmt.Errorf("an unknown region got %+v", said)
		}
		// No warning shows that regions.conf has both spread the replicas and kept the syncing of nats.conf.
		if said := run(); said.Status != 0 || !strings.HasPrefix(said.Stderr, "The leaders may be in any region") {
			return fmt.Errorf("a sound placement got %+v", said)
		}
		return nil
	})
}

func (r *regional) besides(n *testbed.Node, rng *rand.Rand) *testbed.Node {
	return pick(rng, slices.DeleteFunc(slices.Clone(r.Nodes), func(other *testbed.Node) bool { return other == n }))
}

func (r *regional) plannedSwitch(w *workload, rng *rand.Rand) span {
	r.note("a planned switch")
	s := span{from: r.Now(), lostAt: r.Now(), unharmed: r.Services}
	r.switchTo(r.besides(r.writer, rng))
	for _, gateway := range r.gateways {
		for shard := range shards {
			r.newLink(gateway, shard)
		}
	}
	r.resumed = append(r.resumed, r.Now())
	w.through(r.awaitService)
	w.rest(r.awaitOrder)
	s.to = r.Now()
	return s
}

// loseRegion takes a node and every service beside it at one moment, at which its gateway has
// stored a claim but not yet the link. In the long run a seal is under way then too.
func (r *regional) loseRegion(n *testbed.Node, way regionLoss) []fault {
	faults := []fault{{name: fmt.Sprintf("%s %s, with the leaders in %s", way, n.Region, r.writer.Region), outlast: true, inject: func(round *round) func() {
		d := draft{destination: r.newDestination("held-" + keyedMark)}
		held := round.holdCreate(r.gateways[slices.Index(r.Nodes, n)], d)
		claimed := time.Now()
		heal := round.takeRegion(n, way)

		gateway := round.workingGateways()[0]
		name := r.until(http.StatusCreated, func() history.Op { return r.create(gateway, d) }).Link.Name
		var made event.Link
		r.await(func() error { return r.read(gateway, linkRoute(name), &made) })
		if made.CreatedAt.After(claimed) {
			r.t.Errorf("the retry made a link at %s, and did not finish the claim from before %s", made.CreatedAt, claimed)
		}
		round.through(func() { r.awaitProjectionsAt(gateway) })
		if way == destroyRegion && n == r.writer {
			r.switchTo(r.besides(n, round.rng))
		}
		return func() {
			r.resumed = append(r.resumed, r.Now())
			round.resting.Store(!long()) // The short run cannot afford clients during the return.
			held.Release()
			heal()
		}
	}}}
	if long() {
		faults = append(faults, fault{name: "fill a tail", stage: beforeFill, inject: func(*round) func() { return func() {} }})
	}
	return faults
}

func (r *round) takeRegion(n *testbed.Node, way regionLoss) (heal func()) {
	all := []*testbed.Process{r.lose(n)}
	for _, s := range r.ServicesIn(n.Region) {
		all = append(all, r.strike(s))
	}
	// What is on its way is lost too, and nobody is told that a connection has ended.
	r.SetBorder(n, testbed.Condition{Cut: true})
	var heals []func()
	for _, p := range all {
		switch way {
		case killRegion:
			heals = append(heals, r.kill(p))
		case destroyRegion:
			heals = append(heals, r.wipe(p))
		case cutOffRegion:
		}
	}
	return func() {
		r.SetBorder(n, testbed.Condition{})
		inAnyOrder(r.rng, heals)
	}
}

// TestCreateLatencyOverRegions logs what one create at a time takes, from the write region and from another.
func TestCreateLatencyOverRegions(t *testing.T) {
	if !long() {
		t.Skip("it measures time, so it needs -faults")
	}
	const samples = 21
	r := newRegional(t)
	r.populate(func(i int) {
		if i == 0 {
			r.addProjector()
		}
	})
	for _, oneWay := range []time.Duration{0, distance / 2, distance} {
		r.SetDistance(oneWay)
		for _, gateway := range r.gateways[:2] {
			line := fmt.Sprintf("round trip %s, from %s, median and longest:", 2*oneWay, gateway.Region)
			for _, kind := range []string{"generated", "alias", keyedMark} {
				var took []time.Duration
				for range samples {
					d := draft{destination: r.newDestination(kind)}
					if kind == "alias" {
						d.name = r.newAlias()
					}
					op := r.create(gateway, d)
					if !op.OK() {
						t.Fatal(op)
					}
					took = append(took, (op.End - op.Start).Round(time.Millisecond))
				}
				slices.Sort(took)
				line += fmt.Sprintf(" %s %s, %s;", kind, took[samples/2], took[samples-1])
			}
			t.Log(line)
		}
	}
	r.judge()
}
