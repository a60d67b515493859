package bench_test

import (
	"fmt"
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
	p99, text := latencyAt(b, quantile(rates, .5)/2, s, base, links)
	report(b, "Redirect p99 at half the top rate, beside 1,200 creates a second", "≤ 10 ms", p99 <= 10*time.Millisecond, "%s", text)
	_, text = latencyAt(b, 5000, s, base, links)
	report(b, "The same at a rate that leaves the core some room", "", true, "%s", text)
}

func latencyAt(b *testing.B, rate float64, s *service, base nginx, links seed) (p99 time.Duration, text string) {
	const length = 5 * time.Second
	redirects, creates := newPaced(b, s.URL, 2*clients, rate, following(links, every)), newPaced(b, s.URL, 4*clients, plannedCreates, creating(s.Key))
	floor := newPaced(b, base.url, 2*clients, rate, following(links, base.holds))
	var all, created, floors []time.Duration
	for range (rounds() + 1) / 2 {
		s.process().resume()
		var beside sync.WaitGroup
		beside.Go(func() { created = append(created, creates.run(b, length)...) })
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
	p99 = quantile(all, .99)
	return p99, fmt.Sprintf("%.1f ms at %.1fK/s (median %.1f ms; the creates' p99 %.0f ms; nginx with no creates %.1f ms)", milliseconds(p99), rate/1000,
		milliseconds(quantile(all, .5)), milliseconds(quantile(created, .99)), milliseconds(quantile(floors, .99)))
}
