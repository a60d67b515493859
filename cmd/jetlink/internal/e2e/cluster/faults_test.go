//go:build unix

package cluster

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

// fault breaks something, and returns what mends it.
type fault struct {
	name   string
	inject func(*round) (heal func())
	// prepare, if set, runs before the round fills its tail.
	prepare func(*round)
	// outlast holds the fault until the service works around it. Otherwise the
	// seed may also end it early, in the middle of an election.
	outlast bool
	// alone keeps other faults out of its round.
	alone bool
	// slow keeps it from being repeated until every other fault has had its turn.
	slow  bool
	stage stage
	ends  ending
	// s3 is set if it needs the history to be in S3.
	s3 bool
	// rare leaves it out of the short run.
	rare  bool
	needs need
}

// stage is when a fault begins. Any but the first makes its round fill a tail.
type stage int

const (
	afterFill stage = iota
	beforeFill
	// atSealing comes right after the fill, while a sealer can still get on.
	atSealing
)

// ending is when a fault is healed.
type ending int

const (
	withRound ending = iota
	// beforeCreates is before the round waits for creates, which the fault may stop.
	beforeCreates
	// afterTrim is once the round's tail has been trimmed.
	afterTrim
	endings
)

// faultGroups lists every fault by what it strikes. A round takes at most one from each
// group. NATS goes last, because its faults would hold up the others.
func faultGroups() [][]fault {
	return append(serviceFaults(), clockFaults(), slices.Concat(natsFaults(), powerFaults(), damageFaults(), spaceFaults()))
}

// natsFaults lists those of which a round has one.
func natsFaults() []fault {
	return []fault{
		{name: "kill a NATS leader", inject: func(r *round) func() { return r.kill(r.lose(r.leader())) }},
		{name: "pause a NATS leader", inject: func(r *round) func() { return r.pause(r.lose(r.leader())) }},
		{name: "kill a NATS follower", inject: func(r *round) func() { return r.kill(r.lose(r.follower())) }},
		{name: "pause a NATS follower", inject: func(r *round) func() { return r.pause(r.lose(r.follower())) }},
		{name: "wipe a NATS node", inject: func(r *round) func() { return r.wipe(r.lose(pick(r.rng, r.Nodes))) }},
		deposeLeader(false),
		{name: "restart everything", inject: func(r *round) func() { return r.stopEverything(r.kill) }, alone: true},
		stallProjector(),
	}
}

// serviceFaults lists those that run beside a NATS fault, by what they strike.
func serviceFaults() [][]fault {
	gateway := func(r *round) *testbed.Process { return r.strike(pick(r.rng, r.gateways)) }
	resolver := func(r *round) *testbed.Process { return r.strike(pick(r.rng, r.pureResolvers())) }
	projector := func(r *round) *testbed.Process { return r.strike(pick(r.rng, r.projectors)) }
	return [][]fault{reshardFaults(), {
		{name: "kill a resolver", inject: func(r *round) func() { return r.kill(resolver(r)) }},
		{name: "pause a resolver", inject: func(r *round) func() { return r.pause(resolver(r)) }},
		{name: "wipe a resolver", inject: func(r *round) func() { return r.wipe(resolver(r)) }},
		cutOffResolver(),
		holdResolver(false),
		holdResolver(true),
		setClockBack(),
		suspendResolver(),
	}, {
		{name: "kill a gateway", inject: func(r *round) func() { return r.kill(gateway(r)) }},
		{name: "pause a gateway", inject: func(r *round) func() { return r.pause(gateway(r)) }},
		holdWriter(),
	}, append(sealerFaults(),
		fault{name: "kill a projector", inject: func(r *round) func() { return r.kill(projector(r)) }},
		fault{name: "pause a projector", inject: func(r *round) func() { return r.pause(projector(r)) }},
	), {
		{name: stopPostgres, inject: (*round).killPostgres},
		{name: "kill S3", inject: (*round).killS3, ends: beforeCreates, s3: true},
		{name: "cut off S3", inject: (*round).cutOffS3, ends: beforeCreates, s3: true, rare: true},
	}, {
		{name: "slow a process's network", inject: (*round).slowNetwork},
		{name: "break a process's connections", inject: (*round).breakConnections},
	}}
}

const stopPostgres = "stop PostgreSQL"

func (r *round) kill(p *testbed.Process) func() {
	p.Kill()
	return func() { must(r.t, p.Start()) }
}

func (r *round) pause(p *testbed.Process) func() {
	p.Pause()
	return p.Resume
}

func (r *round) wipe(p *testbed.Process) func() {
	must(r.t, p.Wipe())
	return func() { must(r.t, p.Start()) }
}

func (r *round) killPostgres() func() {
	r.postgres.Kill()
	return func() { r.postgres.Start(r.t) }
}

// slowNetwork excuses nobody from answering, and nor does breakConnections.
func (r *round) slowNetwork() func() {
	s := pick(r.rng, r.unharmed(r.Services))
	s.SetProxies(testbed.Condition{Delay: 20 * time.Millisecond})
	return func() { s.SetProxies(testbed.Condition{}) }
}

// breakConnections loses the requests and answers that are under way to NATS.
func (r *round) breakConnections() func() {
	s := pick(r.rng, r.unharmed(r.Services))
	s.SetProxies(testbed.Condition{Refuse: true})
	time.Sleep(100 * time.Millisecond)
	s.SetProxies(testbed.Condition{})
	return func() {}
}

func (r *round) stopEverything(stop func(*testbed.Process) (heal func())) func() {
	for _, s := range r.Services {
		r.strike(s)
	}
	all := r.Processes()
	// Paused first, they all die at one moment.
	for _, p := range all {
		p.Pause()
	}
	var heals []func()
	for _, p := range all {
		heals = append(heals, stop(p))
	}
	if r.postgres != nil {
		heals = append(heals, r.killPostgres())
	}
	return func() { inAnyOrder(r.rng, heals) }
}

func inAnyOrder(rng *rand.Rand, steps []func()) {
	for _, i := range rng.Perm(len(steps)) {
		steps[i]()
	}
}

func logStream(shard int) string { return "JETLINK_LOG_" + strconv.Itoa(shard) }

// leader returns the leader of a stream that commands depend on.
func (r *round) leader() *testbed.Node {
	n, err := r.Leader(withTimeout(r.t), pick(r.rng, []string{logStream(0), logStream(1), "JETLINK_CONTROL", "JETLINK_CLAIMS"}))
	must(r.t, err)
	return n
}

// follower returns a node that leads no shard.
func (r *round) follower() *testbed.Node {
	order := r.rng.Perm(len(r.Nodes))
	must(r.t, r.Lead(withTimeout(r.t), r.Nodes[order[0]], logStream(0), logStream(1)))
	return r.Nodes[order[1]]
}

func (r *harness) pureResolvers() []*testbed.Service {
	return slices.DeleteFunc(slices.Clone(r.resolvers), func(s *testbed.Service) bool { return slices.Contains(r.gateways, s) })
}

// deposeLeader cuts off the node that leads the logs, and leaves the resolvers
// with it. It goes on answering them after the others have chosen a new leader.
// If direct, no gateway loses time with it, and so links are made as soon as they can be.
func deposeLeader(direct bool) fault {
	return fault{name: "leave resolvers with a deposed leader", outlast: true, inject: func(r *round) func() {
		leader, stranded := pick(r.rng, r.Nodes), r.unharmed(r.pureResolvers())
		others := r.unharmed(r.Services) // Another fault may have set the proxies of the rest.
		if gateway, both := pick(r.rng, r.gateways), len(r.workingGateways()) == len(r.gateways); r.rng.IntN(2) == 0 && both && !direct {
			stranded = append(stranded, gateway)
		}
		must(r.t, r.Lead(withTimeout(r.t), leader, logStream(0), logStream(1), "JETLINK_CONTROL"))
		for _, s := range stranded {
			r.strike(s)
			s.SetProxies(testbed.Condition{Refuse: true})
			s.Proxies[leader].Set(testbed.Condition{})
		}
		for _, s := range r.workingGateways() {
			s.Proxies[leader].Set(testbed.Condition{Refuse: direct})
		}
		time.Sleep(500 * time.Millisecond) // They move to the leader, or away.
		r.lose(leader)
		leader.SetRoutes(testbed.Condition{Cut: true})
		// Those that can reach both sides must find the majority by themselves.
		for _, s := range r.unharmed(others) {
			if r.rng.IntN(2) == 0 && !direct {
				s.Proxies[leader].Set(testbed.Condition{Cut: true})
			}
		}
		r.linger = shortBudget + time.Second
		return func() {
			leader.SetRoutes(testbed.Condition{})
			for _, s := range others {
				s.SetProxies(testbed.Condition{})
			}
		}
	}}
}

// cutOffResolver leaves a resolver with nothing but its lease, and blocks a link that it knows.
func cutOffResolver() fault {
	return fault{name: "cut off a resolver", inject: func(r *round) func() { return r.blockBehind(r.isolateResolver()) }}
}

// isolateResolver cuts off the one with the short budget, and returns a link that it knows.
func (r *round) isolateResolver() (s *testbed.Service, name string) {
	s, name = r.shortResolver(), r.newLink(r.workingGateways()[0], r.rng.IntN(shards))
	r.until(http.StatusFound, func() history.Op { return r.visit(s, name) })
	r.strike(s)
	s.SetProxies(testbed.Condition{Cut: true})
	return s, name
}

// blockBehind blocks a link of a resolver that is cut off. Healing first asks it for that link.
func (r *round) blockBehind(s *testbed.Service, name string) (heal func()) {
	gateway := r.workingGateways()[0]
	r.until(http.StatusOK, func() history.Op { return r.block(gateway, name) })
	r.changed.add(name)
	r.linger = shortBudget + time.Second
	return func() {
		r.visit(s, name)
		s.SetProxies(testbed.Condition{})
	}
}

func (r *round) shortResolver() *testbed.Service {
	all := r.pureResolvers()
	return all[slices.IndexFunc(all, func(s *testbed.Service) bool { return s.Budget == shortBudget })]
}
