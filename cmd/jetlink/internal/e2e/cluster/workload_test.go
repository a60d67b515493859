//go:build unix

package cluster

import (
	"context"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetlink/jetlink/internal/api/rest"
	"github.com/jetlink/jetlink/internal/platform/retry"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

const (
	// maxInFlight bounds the stories of one kind that run at once on one process.
	maxInFlight = 48
	// limitedMark ends the destination of a link that is created with a visit limit.
	limitedMark = "one-of-few"
	// restAfter is longer than any stop that the service is allowed.
	restAfter = resumeLimit + 5*time.Second
)

// workload starts short stories at a steady rate, whether or not earlier ones
// have ended. Clients that waited would fall silent just when it matters: in the
// moments after a new leader takes over.
type workload struct {
	*harness
	// anchors are links that every resolver knows and nobody changes.
	anchors []string
	// victims are links that a story may take down, and changed those that one has.
	victims pool[history.Link]
	changed pool[string]
	revoked pool[rest.Key]
	// made are creates that succeeded, most of them sealed by now.
	made pool[draft]

	// alwaysTrims fills a shard's tail in every round, whatever its faults.
	alwaysTrims bool
	// withoutS3 has the times for which S3 was away.
	withoutS3 []span

	// resting holds back all stories but the visits of anchors.
	resting atomic.Bool
	// rests has the times for which through has set it.
	rests []span

	running sync.WaitGroup
	stop    func()
}

// command changes or reads a link through a gateway.
type command func(gateway *testbed.Service, name string) history.Op

// pool is a growing list that stories share.
type pool[T any] struct {
	mu    sync.Mutex
	items []T
}

func (p *pool[T]) add(item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.items = append(p.items, item)
}

// recent returns one of the last n items, and takes it out if asked to.
func (p *pool[T]) recent(rng *rand.Rand, n int, take bool) (item T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.items) == 0 {
		return item, false
	}
	i := len(p.items) - 1 - rng.IntN(min(n, len(p.items)))
	if item = p.items[i]; take {
		p.items = slices.Delete(p.items, i, i+1)
	}
	return item, true
}

func (p *pool[T]) last(n int) []T {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.items[max(len(p.items)-n, 0):])
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func fork(rng *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(rng.Uint64(), rng.Uint64())) }

// startWorkload needs a service that works. It runs until stop, or the test's end.
func startWorkload(r *harness, rng *rand.Rand) *workload {
	w := &workload{harness: r}
	for shard := range shards {
		name := r.newLink(r.gateways[0], shard)
		for _, resolver := range r.resolvers {
			r.until(http.StatusFound, func() history.Op { return r.visit(resolver, name) })
		}
		w.anchors = append(w.anchors, name)
	}
	w.start(rng)
	return w
}

// start needs the anchors.
func (w *workload) start(rng *rand.Rand) {
	ctx, cancel := context.WithCancel(w.t.Context())
	w.stop = func() { cancel(); w.running.Wait() }
	w.t.Cleanup(w.stop)
	every := func(period time.Duration, s *testbed.Service, story func(*rand.Rand, *testbed.Service)) {
		rng, slots := fork(rng), make(chan struct{}, maxInFlight)
		w.running.Go(func() {
			for retry.Sleep(ctx, period/2+time.Duration(rng.Int64N(int64(period)))) {
				own := fork(rng)
				select {
				case slots <- struct{}{}:
					w.running.Go(func() { story(own, s); <-slots })
				default:
				}
			}
		})
	}
	unlessResting := func(period time.Duration, s *testbed.Service, story func(*rand.Rand, *testbed.Service)) {
		every(period, s, func(rng *rand.Rand, s *testbed.Service) {
			if !w.resting.Load() {
				story(rng, s)
			}
		})
	}
	for _, gateway := range w.gateways {
		unlessResting(400*time.Millisecond, gateway, w.publish)
		unlessResting(time.Second, gateway, w.takeDown)
		unlessResting(5*time.Second, gateway, w.quarrel)
		unlessResting(5*time.Second, gateway, w.spend)
		unlessResting(3*time.Second, gateway, w.createAgain)
		unlessResting(6*time.Second, gateway, w.retireKey)
		unlessResting(time.Second, gateway, w.tryRevokedKey)
	}
	for _, resolver := range w.resolvers {
		every(200*time.Millisecond, resolver, w.visitAnchor)
		unlessResting(200*time.Millisecond, resolver, w.visitChanged)
	}
}

// through runs a wait, and rests if that takes long. On a machine that is too busy
// for the workload, it would otherwise last until the machine was less so.
func (w *workload) through(wait func()) {
	from, timer := w.Now()+restAfter, time.AfterFunc(restAfter, func() { w.resting.Store(true) })
	wait()
	if rested := !timer.Stop(); rested {
		w.rests = append(w.rests, span{from: from, to: w.Now()})
	}
	w.resting.Store(false)
}

// rest runs a wait that no fault overlaps, and saves the stories for those that one does.
func (w *workload) rest(wait func()) {
	w.resting.Store(true)
	wait()
	w.resting.Store(false)
}

// publish makes a link and at once follows it everywhere. With an idempotency key
// it asks again, at any gateway, while the outcome is unknown.
func (w *workload) publish(rng *rand.Rand, gateway *testbed.Service) {
	keyed := rng.IntN(4) > 0
	d := draft{destination: w.newDestination("plain")}
	if keyed {
		d.destination = w.newDestination(keyedMark)
	}
	if rng.IntN(3) == 0 {
		d.name = w.newAlias()
	}
	op := w.create(gateway, d)
	for retries := 0; keyed && op.Unknown() && retries < 3; retries++ {
		time.Sleep(500 * time.Millisecond)
		op = w.create(pick(rng, w.gateways), d)
	}
	if op.OK() {
		w.victims.add(op.Link)
		w.made.add(d)
		w.visitEverywhere(op.Link.Name)
	}
}

// createAgain repeats an old create under its idempotency key, or asks for its name.
func (w *workload) createAgain(rng *rand.Rand, gateway *testbed.Service) {
	d, ok := w.made.recent(rng, 100_000, false)
	if !ok || !d.keyed() && d.name == "" {
		return
	}
	if !d.keyed() {
		d.destination = w.newDestination("plain")
	}
	w.create(gateway, d)
}

// spend makes a limited link, and has more visitors race for it than it allows.
func (w *workload) spend(rng *rand.Rand, gateway *testbed.Service) {
	if w.format1.Load() {
		return
	}
	op := w.create(gateway, draft{destination: w.newDestination(limitedMark), maxVisits: 1 + rng.Int64N(6)})
	if op.OK() {
		w.changed.add(op.Link.Name)
		w.visitEverywhere(op.Link.Name)
		time.Sleep(time.Duration(rng.IntN(1000)) * time.Millisecond)
		w.visitEverywhere(op.Link.Name)
	}
}

// visitEverywhere does not wait, so a paused resolver holds up no story.
func (w *workload) visitEverywhere(name string) {
	for _, resolver := range w.resolvers {
		w.running.Go(func() { w.visit(resolver, name) })
	}
}

// takeDown stops or protects a link for good, or leads it elsewhere. Old links are sealed,
// or held by a cut-off resolver, and new ones those that a slow projector is busy with.
func (w *workload) takeDown(rng *rand.Rand, gateway *testbed.Service) {
	l, ok := w.victims.recent(rng, pick(rng, []int{3, 1000}), true)
	if !ok {
		return
	}
	way := rng.IntN(16)
	if w.format1.Load() {
		way = pick(rng, []int{0, 2, 14, 15})
	}
	switch way {
	case 0, 1:
		w.blockHost(gateway, l.Destination)
	case 2, 3:
		w.edit(gateway, l.Name)
	case 4, 5:
		w.pauseLink(gateway, l.Name)
	case 6, 7:
		w.remove(gateway, l.Name)
	case 8: // A hash is dear.
		w.lock(gateway, l.Name)
	case 9, 10:
		w.limit(gateway, l.Name, 1+rng.Int64N(3))
		w.changed.add(l.Name)
		return // A read could show a version that the service made.
	default:
		w.block(gateway, l.Name)
	}
	w.changed.add(l.Name)
	w.get(pick(rng, w.gateways), l.Name)
}

// quarrel has three clients race for one name and then change it at once.
func (w *workload) quarrel(rng *rand.Rand, _ *testbed.Service) {
	name := w.newAlias()
	w.visitEverywhere(name)
	commands := []command{w.block, w.unblock, w.edit, w.get, w.pauseLink, w.resumeLink}
	if rng.IntN(4) == 0 {
		commands = append(commands, w.remove)
	}
	if w.format1.Load() {
		commands = []command{w.block, w.unblock, w.edit, w.get}
	}
	var clients sync.WaitGroup
	for range 3 {
		rng := fork(rng)
		clients.Go(func() {
			w.create(pick(rng, w.gateways), draft{name: name, destination: w.newDestination(pick(rng, []string{"plain", keyedMark}))})
			for range 2 {
				pick(rng, commands)(pick(rng, w.gateways), name)
			}
		})
	}
	clients.Wait()
	w.changed.add(name)
}

func (w *workload) retireKey(rng *rand.Rand, gateway *testbed.Service) {
	if key, ok := w.createKey(gateway); ok {
		w.useKey(pick(rng, w.gateways), key)
		time.Sleep(time.Duration(rng.IntN(2000)) * time.Millisecond)
		w.revoke(gateway, key)
		w.revoked.add(key)
	}
}

func (w *workload) tryRevokedKey(rng *rand.Rand, gateway *testbed.Service) {
	if key, ok := w.revoked.recent(rng, 6, false); ok {
		w.useKey(gateway, key)
	}
}

func (w *workload) visitAnchor(rng *rand.Rand, resolver *testbed.Service) {
	w.visit(resolver, pick(rng, w.anchors))
}

func (w *workload) visitChanged(rng *rand.Rand, resolver *testbed.Service) {
	if name, ok := w.changed.recent(rng, pick(rng, []int{30, 30, 100_000}), false); ok {
		w.visit(resolver, name)
	}
}

// sweep asks a resolver for each of the names until it answers.
func (w *workload) sweep(resolver *testbed.Service, names []string) {
	for _, name := range names {
		w.await(func() error { return unanswered(w.visit(resolver, name)) })
	}
}

// finish stops the stories, and has every resolver answer for every link of theirs, and
// for a sample of those that filled the tails. The log is checked for all.
func (w *workload) finish() {
	w.stop()
	var names []string
	for i, op := range w.Ops() {
		if op.Kind == history.Create && op.OK() && (i%fillerSample == 0 || !isFiller(op)) {
			names = append(names, op.Link.Name)
		}
	}
	names = append(names, w.changed.last(math.MaxInt)...)
	slices.Sort(names)
	names = slices.Compact(names)
	for _, resolver := range w.resolvers {
		w.sweep(resolver, names)
	}
}
