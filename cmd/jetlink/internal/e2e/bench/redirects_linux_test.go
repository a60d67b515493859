package bench_test

import (
	"testing"
	"time"
)

func BenchmarkHotLink(b *testing.B) {
	c := allInOneAgainstNginx(b, func(i int) bool { return i == 0 })
	report(b, "One hot link, all-in-one process", "≥ 1.1× nginx", c.ratio >= 1.1, "%s", c)
}

func BenchmarkUniformAllInOne(b *testing.B) {
	c := allInOneAgainstNginx(b, every)
	report(b, "Uniform over 100,000 links, all-in-one", "≥ 1.0× nginx", c.ratio >= 1, "%s", c)
}

func allInOneAgainstNginx(b *testing.B, used func(int) bool) comparison {
	links := seeded(b, someLinks)
	base, s := startNginx(b, links), startService(b, links.data, serverCore)
	links.check(b, s.URL, every)
	paths := links.file(b, func(i int) bool { return used(i) && base.holds(i) })
	c := compare(rounds(), s.follow(paths), base.follow(b, paths))
	// A projector that had fallen behind would have left its share of the core to the redirects.
	s.process().resume()
	behind := s.followed - s.Metric("jetlink_clicks_applied_total")
	if b.Logf("the clicks projector ends %.1f s of redirects behind", behind/c.rate); behind/c.rate > 8 {
		b.Error("the clicks projector does not keep up")
	}
	s.checkClicks(s.clicksInSQL)
	return c
}

func BenchmarkUniformResolver(b *testing.B) {
	links := seeded(b, someLinks)
	base, r := startNginx(b, links), startResolver(b, links)
	links.check(b, r.URL, every)
	paths := links.file(b, base.holds)
	c := compare(rounds(), r.follow(paths), base.follow(b, paths))
	r.checkClicks(r.clicksInStream)
	report(b, "Uniform over 100,000 links, resolver role alone", "≥ 0.9× nginx", c.ratio >= .9, "%s", c)

	// The whole process is counted, so leases and click batches are in the figure.
	before := r.Metric("go_memstats_mallocs_total")
	long := followLoad(r.URL, paths)
	long.length = 5 * time.Second
	served := long.measure(b, r.process()).count
	each := (r.Metric("go_memstats_mallocs_total") - before) / served
	report(b, "Allocations per cached redirect", "0", each < .05, "%.0f (%.3f with all the process's background work)", each, each)
}
