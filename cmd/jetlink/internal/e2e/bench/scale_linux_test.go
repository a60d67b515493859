package bench_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetlink/jetlink/internal/api/rest"
	"github.com/jetlink/jetlink/internal/testkit/archivetest"
	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/releasetest"
)

// trimAt is the number of live events at which a shard is trimmed by default.
const trimAt = 400_000

// window leaves all the links of a restored store out of its catalog.
var window = []string{"--catalog-window", "24h"}

// largeLinks is the size of the store that is restored. A tenth of it is made through the API.
func largeLinks(b *testing.B) int {
	if text := os.Getenv("JETLINK_BENCH_LINKS"); text != "" {
		return int(number(b, text))
	}
	return 100 * millionLinks
}

func linksText(n int) string { return humanize.Comma(int64(n)) + " links" }

// restored makes a store from an archive, once. It is too large to copy, so benchmarks add to it.
func restored(b *testing.B, links archivetest.Links) seed {
	dir := filepath.Join(sharedDir(b), fmt.Sprintf("restored-%d-%d", links.Count, links.Claims))
	data, done := filepath.Join(dir, "data"), filepath.Join(dir, "done")
	if _, err := os.Stat(done); errors.Is(err, os.ErrNotExist) {
		must(b, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)))
		r := restoreFrom(b, links.Count+links.Claims, links.Write, "--data", data)
		b.Logf("restored %.0f links and claims in %.0f s, beside their generator, at %.1f µs each and in %.0f MB", r.count, r.seconds, 1e6*r.cpu/r.count, r.peakMB)
		began := time.Now()
		s := startService(b, data, bothCores, window...)
		ready := time.Since(began)
		s.settle()
		b.Logf("the first start took %.1f s, and its projections %.0f s", ready.Seconds(), time.Since(began).Seconds())
		s.Stop()
		must(b, os.WriteFile(done, nil, 0o600))
	}
	return seed{data, links.Count, links.Path}
}

func large(b *testing.B) seed { return restored(b, oldLinks(largeLinks(b))) }

func (s *service) liveEvents() int { return int(s.Metric("jetlink_log_live_events")) }

// awaitTrim waits for a trim that is due.
func (s *service) awaitTrim() {
	s.await("the log is trimmed", func() bool { return s.liveEvents() < trimAt })
}

// footprint is what a store costs a process whose log is half-way between two trims.
type footprint struct{ idleMB, loadedMB, startSeconds float64 }

// measureFootprint loads the service with creates through a seal and a trim, and with
// redirects over all its links. It is then killed, started, and left idle.
func measureFootprint(b *testing.B, links seed, args ...string) (f footprint) {
	s := startService(b, links.data, bothCores, args...)
	s.awaitTrim()
	links.check(b, s.URL, every)
	f.loadedMB = s.process().peakMB(b, func() {
		visit := s.sample(links, uniform)
		for range 10 {
			visit()
		}
		s.process().resume()
		s.add(trimAt - s.liveEvents())
		s.awaitTrim()
		s.add(trimAt*3/4 - s.liveEvents())
		s.settle()
	})
	var starts []float64
	for range 3 {
		s.add(1000)
		s.Kill()
		began := time.Now()
		s.Start()
		s.Get(links.path(0)).Want(b, http.StatusFound)
		starts = append(starts, time.Since(began).Seconds())
	}
	b.Logf("the starts took %.1f s", starts)
	s.settle()
	time.Sleep(20 * time.Second)
	f.idleMB, f.startSeconds = s.process().anonymousMB(b), quantile(starts, .5)
	s.Stop()
	return f
}

func BenchmarkScaleFootprint(b *testing.B) {
	small, medium := seeded(b, millionLinks), keptSeed(b, max(largeLinks(b)/10, 2*millionLinks))
	added := func(part string) float64 {
		return (diskBytes(b, filepath.Join(medium.data, part)) - diskBytes(b, filepath.Join(small.data, part))) / float64(medium.count-small.count)
	}
	outside := added("history") + added("nats") + added("resolver")
	report(b, "Disk for each further link made through the API, outside SQL", "≤ 200 bytes", outside <= 200, "%.0f bytes, and %.0f in SQLite", outside, added("")-outside)
	whole := diskBytes(b, large(b).data) / float64(largeLinks(b))
	report(b, "The whole data folder with "+linksText(largeLinks(b)), "≤ 200 bytes a link", whole <= 200, "%.0f bytes", whole)

	base := measureFootprint(b, small)
	report(b, "With "+linksText(small.count), "", true, "%.0f MB idle, %.0f MB under load; %.1f s to start after `kill -9`", base.idleMB, base.loadedMB, base.startSeconds)
	for _, c := range []struct {
		links seed
		args  []string
	}{{medium, nil}, {large(b), window}} {
		f := measureFootprint(b, c.links, c.args...)
		idle, loaded, start := f.idleMB/base.idleMB, f.loadedMB/base.loadedMB, f.startSeconds/base.startSeconds
		report(b, "Anonymous memory with "+linksText(c.links.count), "≤ 1.25× that; under 1 GB", max(idle, loaded) <= 1.25 && f.loadedMB < 1000,
			"%.0f MB idle (%.2f×), %.0f MB under load (%.2f×)", f.idleMB, idle, f.loadedMB, loaded)
		report(b, "The same: start after `kill -9`", "≤ 1.5×", start <= 1.5, "%.1f s (%.2f×)", f.startSeconds, start)
	}
}

// An empty store has no catalog to speak of and a small heap, so the first release is also given a million links.
func BenchmarkScaleCreates(b *testing.B) {
	release, links := releasetest.First(b).Binary, large(b)
	s, grown := startService(b, links.data, bothCores, window...), startBinary(b, release, b.TempDir(), bothCores)
	grown.add(millionLinks)
	grown.awaitIdle()
	grown.process().pause()
	s.awaitTrim()
	s.awaitIdle()
	for _, c := range []struct{ mode, measure string }{{"create", "Creates"}, {"batch", "Creates in batches of 100"}} {
		empty := startBinary(b, release, b.TempDir(), bothCores)
		r := compare(rounds(), s.create(c.mode), empty.create(c.mode))
		report(b, c.measure+" with "+linksText(links.count), "≥ 0.9× the first release's on an empty store", min(r.ratio, r.overall) >= .9,
			"%s; %.2f× over all rounds", r, r.overall)
		r = compare(rounds(), s.create(c.mode), grown.create(c.mode))
		report(b, "The same, against the first release with a million", "", true, "%s; %.2f× over all rounds", r, r.overall)
	}
	s.process().resume()
	s.Stop()
}

// The same load runs twice, and only the second time takes the log past its limit.
func BenchmarkScaleTrim(b *testing.B) {
	const length, redirectRate = 20 * time.Second, 5000
	links := large(b)
	s := startService(b, links.data, bothCores, window...)
	s.awaitTrim()
	const before = trimAt - plannedCreates*int(length/time.Second+2)
	if s.liveEvents() > before {
		s.add(trimAt - s.liveEvents())
		s.awaitTrim()
	}
	s.add(before - s.liveEvents())
	s.awaitIdle()
	known := seed{count: 2000, path: func(i int) string { return links.path(i * (links.count / 2000)) }}
	creates := newPaced(b, s.URL, 4*clients, plannedCreates, creating(s.Key))
	redirects := newPaced(b, s.URL, clients, redirectRate, following(known, every))
	redirects.run(b, 3*time.Second)
	longest := func() (create, redirect time.Duration) {
		var beside sync.WaitGroup
		beside.Go(func() { create = quantile(creates.run(b, length), 1) })
		redirect = quantile(redirects.run(b, length), 1)
		beside.Wait()
		return create, redirect
	}
	usualCreate, usualRedirect := longest()
	create, redirect := longest()
	if live := s.liveEvents(); live >= trimAt {
		b.Fatalf("no trim fell in the run, which ended with %d live events", live)
	}
	report(b, "The longest create across a seal and a trim, at 1,200 a second", "≤ 1 s", create <= time.Second,
		"%.0f ms; %.0f ms without them", milliseconds(create), milliseconds(usualCreate))
	report(b, "The same: the longest redirect, at 5,000 a second", "", true, "%.0f ms; %.0f ms without them", milliseconds(redirect), milliseconds(usualRedirect))
	s.Stop()
}

func BenchmarkScaleRebuild(b *testing.B) {
	links := large(b)
	s := startService(b, links.data, bothCores, window...)
	s.settle()
	live, began := s.liveEvents(), time.Now()
	wanted := jettest.Decode[rest.Rebuild](b, s.Post("/api/v1/projections/links/rebuild", "").Want(b, http.StatusAccepted).Body)
	s.settle()
	took := time.Since(began).Seconds()
	if now := jettest.Decode[rest.Projections](b, s.Get("/api/v1/projections").Body).Projections[0]; now.Generation != wanted.Generation {
		b.Fatalf("the live projection is %+v, want %+v", now, wanted)
	}
	links.check(b, s.URL, every)
	report(b, "Rebuild of the links projection with "+linksText(links.count), "≥ 100,000 links a second", float64(links.count)/took >= 100_000,
		"%.1f s, since it reads no more than the %s live events", took, humanize.Comma(int64(live)))
	s.Stop()
}

// Both stores have the same links. One also has the claims of the last 24 hours.
func BenchmarkScaleClaims(b *testing.B) {
	with := oldLinks(millionLinks)
	with.Claims = largeLinks(b) / 1000 * 1037 // A day at 1,200 a second, for the full size.
	var memory, disk, rate []float64
	for _, links := range []seed{restored(b, oldLinks(millionLinks)), restored(b, with)} {
		disk = append(disk, diskBytes(b, filepath.Join(links.data, "history")))
		s := startService(b, links.data, bothCores, window...)
		var all sample
		memory = append(memory, s.process().peakMB(b, func() {
			for keyed := s.create("keyed"); all.count < 40_000; {
				all = all.plus(keyed())
			}
		}))
		rate = append(rate, all.rate()/1000)
		s.process().resume()
		s.Stop()
	}
	report(b, "Memory for "+strconv.Itoa(with.Claims/1e6)+" million claims of 24 hours, under keyed creates", "< 300 MB", memory[1]-memory[0] < 300,
		"%.0f MB (%.0f against %.0f without them), and %.1f GB of disk; %.1fK creates a second against %.1fK",
		memory[1]-memory[0], memory[1], memory[0], (disk[1]-disk[0])/1e9, rate[1], rate[0])
}
