//go:build unix

package cluster

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/pgtest"
	"github.com/jetlink/jetlink/internal/testkit/s3test"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

// TestFaults injects every kind of fault once, or with -faults all their variants many times over,
// while clients work, and has their history judged.
func TestFaults(t *testing.T) {
	t.Parallel()
	seed, clusters := cmp.Or(*seedFlag, 1), 2
	if long() {
		seed, clusters = cmp.Or(*seedFlag, 1+rand.Uint64N(1e9)), *clustersFlag
	}
	only, err := regexp.Compile(*onlyFlag)
	must(t, err)
	t.Logf("seed %d", seed)
	rng := rand.New(rand.NewPCG(seed, 0))
	total := tally{acknowledged: map[history.Kind]int{}}
	t.Cleanup(func() { t.Logf("seed %d: %s", seed, &total) })
	rounds, played := schedule(rng, *faultsFlag, possible(t, only)), 0
	if long() {
		played = playScenarios(t, fork(rng), only, &total)
	}
	if len(rounds)+played == 0 {
		t.Fatalf("no fault that can be injected matches %q", only)
	}
	if i := slices.IndexFunc(rounds, func(round []fault) bool { return round[len(round)-1].outlast }); i >= 0 && !long() {
		// A deposed leader is slow to rejoin, and only a further round waits for that.
		rounds[i], rounds[len(rounds)-1] = rounds[len(rounds)-1], rounds[i]
	}
	if !s3test.Expected() {
		t.Log("skipping S3 and its faults, because minio is not installed")
	}
	for i := range min(clusters, len(rounds)) {
		rng := fork(rng)
		t.Run(fmt.Sprint("cluster-", i), func(t *testing.T) {
			t.Parallel()
			var own [][]fault
			for j := i; j < len(rounds); j += clusters {
				own = append(own, rounds[j])
			}
			faults := slices.Concat(own...)
			r := newHarnessOf(t, configFor(t, faults))
			r.withPostgres()
			r.withHistory(slices.ContainsFunc(faults, func(f fault) bool { return f.s3 }))
			w := r.startEverything(rng)
			if long() {
				// The first round finds files to merge with.
				w.play(fork(rng), fault{name: "seal once", stage: beforeFill, inject: func(*round) func() { return func() {} }})
				w.alwaysTrims = true
			}
			var spans []span
			for _, round := range own {
				spans = append(spans, w.play(fork(rng), round...))
			}
			if long() {
				w.rest(r.awaitWhole)
			}
			w.finish()
			r.judge()
			total.add(outcome{w, spans, len(faults)})
		})
	}
}

// possible returns a test for the faults that are asked for and that this machine allows.
func possible(t *testing.T, only *regexp.Regexp) func(fault) bool {
	skipped := map[string]bool{}
	return func(f fault) bool {
		if !only.MatchString(f.name) {
			return false
		}
		if err := f.needs.unmet(); err != nil && !skipped[f.name] {
			skipped[f.name] = true
			t.Logf("skipping %q: %v", f.name, err)
		}
		return !skipped[f.name] && (f.name != stopPostgres || pgtest.Expected()) && (!f.s3 || s3test.Expected())
	}
}

// startEverything starts two of each role, one with each budget, and the workload.
func (r *harness) startEverything(rng *rand.Rand) *workload {
	for _, budget := range []time.Duration{fullBudget(), shortBudget} {
		r.addGateway(budget)
		r.addResolver(budget)
		r.addProjector()
	}
	r.awaitService()
	w := startWorkload(r, fork(rng))
	time.Sleep(time.Second) // The first fault finds links to take down.
	return w
}

// schedule returns rounds that hold every wanted fault, and at least so many. If that is
// none it holds each once, and those about sealing together, so that few rounds fill a
// tail. Otherwise every round that can be shared has a fault of each group, but for the slow ones.
func schedule(rng *rand.Rand, atLeast int, wanted func(fault) bool) (rounds [][]fault) {
	for count := 0; ; {
		var groups [][]fault
		longest := 0
		for _, group := range faultGroups() {
			rng.Shuffle(len(group), func(i, j int) { group[i], group[j] = group[j], group[i] })
			var shared []fault
			for _, f := range group {
				switch {
				case !wanted(f) || f.rare && atLeast == 0:
				case f.alone:
					rounds, count = append(rounds, []fault{f}), count+1
				case atLeast == 0 && (f.stage != afterFill || f.s3):
					shared = slices.Insert(shared, 0, f)
				default:
					shared = append(shared, f)
				}
			}
			groups, longest = append(groups, shared), max(longest, len(shared))
		}
		for i := range longest {
			var round []fault
			for _, group := range groups {
				if i < len(group) || atLeast > 0 && len(group) > 0 && !group[i%len(group)].slow {
					round = append(round, group[i%len(group)])
				}
			}
			rounds, count = append(rounds, round), count+len(round)
		}
		if count >= atLeast || count == 0 {
			rng.Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })
			return rounds
		}
	}
}

// tally sums up what the clusters went through, and checks their availability.
type tally struct {
	mu                                   sync.Mutex
	faults, ops, writes, unknown, visits int
	rounds, losses, withoutS3            int
	sealings
	acknowledged map[history.Kind]int
	spent        int
	longestStop  time.Duration
}

func (y *tally) add(o outcome) {
	w, spans, faults := o.w, o.spans, o.faults
	y.mu.Lock()
	defer y.mu.Unlock()
	ops := w.Ops()
	y.faults, y.ops = y.faults+faults, y.ops+len(ops)
	y.rounds += len(spans)
	s := w.sealings()
	y.seals, y.trims, y.merges = y.seals+s.seals, y.trims+s.trims, y.merges+s.merges
	for _, op := range ops {
		if op.Redirected() && strings.HasSuffix(op.Destination, limitedMark) {
			y.spent++
		}
		switch {
		case op.Kind == history.Visit || op.Kind == history.Get || op.Kind == history.UseKey:
		case op.OK():
			y.writes++
			y.acknowledged[op.Kind]++
			if op.Kind == history.Create && slices.ContainsFunc(w.withoutS3, func(s span) bool { return s.from < op.Start && op.End < s.to }) {
				y.withoutS3++
			}
		case op.Unknown():
			y.unknown++
		}
	}
	for _, s := range spans {
		if y.visits += w.checkRedirects(ops, s); s.lostAt == 0 {
			continue
		}
		stop, where := w.longestStop(ops, s)
		if y.losses, y.longestStop = y.losses+1, max(y.longestStop, stop); long() && stop > resumeLimit {
			w.t.Errorf("with one NATS node lost, creates stopped for %s on %s", stop, where)
		}
	}
}

func (y *tally) String() string {
	return fmt.Sprintf("%d faults in %d rounds, with %d seals, %d trims and %d merges; "+
		"%d operations judged, with %d writes acknowledged %v and %d unknown; %d limited visits spent; "+
		"%d creates while S3 was away; %d redirects of known links required; "+
		"in %d lasting losses of a NATS node, creates stopped for at most %s",
		y.faults, y.rounds, y.seals, y.trims, y.merges, y.ops, y.writes, y.acknowledged, y.unknown, y.spent,
		y.withoutS3, y.visits, y.losses, y.longestStop.Round(100*time.Millisecond))
}

func TestTheScheduleFollowsTheSeedAndHoldsEveryFault(t *testing.T) {
	names := func(seed uint64, atLeast int) (all []string) {
		for _, round := range schedule(rand.New(rand.NewPCG(seed, 0)), atLeast, func(fault) bool { return true }) {
			for _, f := range round {
				all = append(all, f.name)
			}
		}
		return all
	}
	if !slices.Equal(names(1, 200), names(1, 200)) || slices.Equal(names(1, 200), names(2, 200)) {
		t.Error("the schedule does not follow from the seed alone")
	}
	if n := len(names(1, 200)); n < 200 {
		t.Errorf("asked for 200 faults and got %d", n)
	}
	for _, f := range slices.Concat(faultGroups()...) {
		if short, long := slices.Contains(names(1, 0), f.name), slices.Contains(names(1, 1), f.name); short == f.rare || !long {
			t.Errorf("%q is in the short run: %v, and in the long one: %v", f.name, short, long)
		}
	}
}
