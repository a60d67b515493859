package bench_test

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"
)

const plannedCreates = 1200

func BenchmarkLatency(b *testing.B) {
	links := seeded(b, someLinks)
	base, s := startNginx(b, links), startService(b, links.data, serverCore)
	base.process.pause()
	var rates []float64
	follow := s.follow(links.file(b, every))
	for range 5 {
		rates = append(rates, follow().rate())
	}
	stayOn(b, loadCore)
	runtime.GOMAXPROCS(2) // The visitors' loop holds one.
	half := quantile(rates, .5) / 2
	met, text := latencyAt(b, half, s, base, links)
	report(b, "Redirect p99 at half the top rate, beside 1,200 creates a second", "≤ 10 ms", met, "%s", text)
	if os.Geteuid() != 0 {
		return
	}
	s.process().resume()
	s.Stop()
	s.Options.Wrap, s.followed = append(s.Options.Wrap, "setpriv", "--bounding-set", "-sys_nice"), 0
	s.Start()
	_, text = latencyAt(b, half, s, base, links)
	report(b, "The same without the right to raise a thread's priority", "", true, "%s", text)
}

// latencyAt reports the target as met only if the creates kept their rate too.
func latencyAt(b *testing.B, rate float64, s *service, base nginx, links seed) (met bool, text string) {
	const length = 5 * time.Second
	redirects, floor := newVisitors(b, s.URL, rate, links, every), newVisitors(b, base.url, rate, links, base.holds)
	creates := newPaced(b, s.URL, 4*clients, plannedCreates, creating(s.Key))
	var all, created, floors []time.Duration
	var creating time.Duration
	for range (rounds() + 1) / 2 {
		s.process().resume()
		var beside sync.WaitGroup
		beside.Go(func() {
			began := time.Now()
			created = append(created, creates.run(b, length)...)
			creating += time.Since(began)
		})
		latencies := redirects.run(b, length)
		beside.Wait()
		s.process().pause()
		all, s.followed = append(all, latencies...), s.followed+float64(len(latencies))
		b.Logf("p99 %s", quantile(latencies, .99))

		base.process.resume()
		floors = append(floors, floor.run(b, time.Second)...)
		base.process.pause()
	}
	s.checkClicks(s.clicksInSQL)
	s.process().pause()
	p99, createRate := quantile(all, .99), float64(len(created))/creating.Seconds()
	return p99 <= 10*time.Millisecond && createRate >= .95*plannedCreates,
		fmt.Sprintf("%.1f ms at %.1fK/s (median %.1f ms; %.0f creates a second, their p99 %.0f ms; nginx with no creates %.1f ms)", milliseconds(p99), rate/1000,
			milliseconds(quantile(all, .5)), createRate, milliseconds(quantile(created, .99)), milliseconds(quantile(floors, .99)))
}
