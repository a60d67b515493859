package bench_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"
)

// The workload to plan for, in requests a second.
const plannedCreates, plannedRedirects = 1200, 35_000

// The resolver has one core and the load the other. For want of a third, NATS and the process
// that creates and projects get the time that those two leave.
func BenchmarkLatencyOfAResolver(b *testing.B) {
	links := seeded(b, someLinks)
	base, r := startNginx(b, links), startResolver(b, links)
	writer := startService(b, b.TempDir(), bothCores, append(r.store, "--roles", "api,projector")...)
	writer.process().yield(b)
	r.natsServer.yield(b)
	l := measureLatency(b, r.service, writer, base, links)
	r.checkClicks(r.clicksInStream)
	report(b, "Redirect p99 on a resolver's own core, with 1,200 creates a second elsewhere", "≤ 5 ms", l.within(5*time.Millisecond), "%s", l)
}

func BenchmarkLatencyAllInOne(b *testing.B) {
	links := seeded(b, someLinks)
	base, s := startNginx(b, links), startService(b, links.data, serverCore)
	l := measureLatency(b, s, s, base, links)
	s.checkClicks(s.clicksInSQL)
	report(b, "The same with everything on that core", "≤ 10 ms", l.within(10*time.Millisecond), "%s", l)
}

// latencies are those of the planned workload, and of nginx with its redirects alone.
type latencies struct {
	redirects, creates, nginx []time.Duration
	createRate                float64
	// cost is the resolver's microseconds of processor time for one redirect.
	cost float64
}

// within is true only if the creates kept their rate too.
func (l latencies) within(p99 time.Duration) bool {
	return quantile(l.redirects, .99) <= p99 && l.createRate >= .95*plannedCreates
}

func (l latencies) String() string {
	return fmt.Sprintf("%.1f ms at 35K/s and %.1f µs (median %.1f ms; %.0f creates a second, their p99 %.0f ms; nginx with no creates %.1f ms)",
		milliseconds(quantile(l.redirects, .99)), l.cost, milliseconds(quantile(l.redirects, .5)),
		l.createRate, milliseconds(quantile(l.creates, .99)), milliseconds(quantile(l.nginx, .99)))
}

func measureLatency(b *testing.B, resolver, writer *service, base nginx, links seed) (l latencies) {
	const length = 5 * time.Second
	base.process.pause()
	warm := resolver.follow(links.file(b, every))
	for range 3 {
		warm()
	}
	stayOn(b, loadCore)
	runtime.GOMAXPROCS(2) // The visitors' loop holds one.
	redirects, floor := newVisitors(b, resolver.URL, plannedRedirects, links, every), newVisitors(b, base.url, plannedRedirects, links, base.holds)
	creates := newPaced(b, writer.URL, 4*clients, plannedCreates, creating(writer.Key))
	var creating time.Duration
	before := resolver.process().cpu(b)
	for range (rounds() + 1) / 2 {
		resolver.process().resume()
		var beside sync.WaitGroup
		beside.Go(func() {
			began := time.Now()
			l.creates = append(l.creates, creates.run(b, length)...)
			creating += time.Since(began)
		})
		run := redirects.run(b, length)
		beside.Wait()
		resolver.process().pause()
		l.redirects, resolver.followed = append(l.redirects, run...), resolver.followed+float64(len(run))
		b.Logf("p99 %s", quantile(run, .99))

		base.process.resume()
		l.nginx = append(l.nginx, floor.run(b, time.Second)...)
		base.process.pause()
	}
	l.createRate = float64(len(l.creates)) / creating.Seconds()
	l.cost = 1e6 * (resolver.process().cpu(b) - before) / float64(len(l.redirects))
	return l
}
