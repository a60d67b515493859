package bench_test

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// A distribution picks one of n links.
type distribution func(n int) int

func uniform(n int) int { return rand.N(n) }

// zipf inverts the continuous form of Zipf's law with the exponent 0.99, and scatters
// the ranks so that popular links are not neighbours in the files.
func zipf(n int) int {
	const rest, prime = 1 - .99, 2_654_435_761
	rank := math.Pow(rand.Float64()*(math.Pow(float64(n+1), rest)-1)+1, 1/rest)
	return int(uint64(rank) * prime % uint64(n))
}

// sample returns a run of redirects that draws its links afresh each time.
func (s *service) sample(links seed, pick distribution) func() sample {
	const draws = 500_000 // More than one run uses.
	name, paths := filepath.Join(s.b.TempDir(), "paths"), make([]byte, 0, draws*pathBytes)
	return s.redirects(func() load {
		paths = paths[:0]
		for range draws {
			paths = append(paths, links.path(pick(links.count))...)
		}
		must(s.b, os.WriteFile(name, paths, 0o600))
		l := followLoad(s.URL, name)
		l.mode = "replay"
		return l
	})
}

// cacheLinkFiles brings the files that redirects read into the page cache, where a
// service that had run for long would have them.
func cacheLinkFiles(b *testing.B, links seed) {
	names, err := filepath.Glob(filepath.Join(links.data, "history", "*.base"))
	must(b, err)
	for _, name := range names {
		file, err := os.Open(name)
		must(b, err)
		_, err = io.Copy(io.Discard, file)
		must(b, errors.Join(err, file.Close()))
	}
}

type cacheCounts struct{ lookups, misses float64 }

// cacheCounts leaves the service paused.
func (s *service) cacheCounts() cacheCounts {
	s.process().resume()
	defer s.process().pause()
	return cacheCounts{s.Metric("jetlink_resolver_cache_lookups_total"), s.Metric("jetlink_resolver_cache_misses_total")}
}

func BenchmarkScaleRedirects(b *testing.B) {
	many, some := large(b), seeded(b, someLinks)
	for _, c := range []struct {
		name, target string
		pick         distribution
		least        float64
		// fill is the misses that come before the timing. The default cache holds about a million links.
		fill float64
	}{{"Zipf", "≥ 0.6×", zipf, .6, millionLinks}, {"Uniform", "≥ 0.3×", uniform, .3, 0}} {
		b.Run(c.name, func(b *testing.B) {
			cold, warm := startService(b, many.data, serverCore, window...), startService(b, some.data, serverCore)
			cold.awaitIdle()
			many.check(b, cold.URL, every)
			warmRun, coldRun := warm.sample(some, c.pick), cold.sample(many, c.pick)
			cacheLinkFiles(b, many)
			for cold.cacheCounts().misses < min(c.fill, float64(many.count)/10) {
				coldRun()
			}
			cacheLinkFiles(b, many) // A machine may take back the pages that were not used meanwhile.
			for range 3 {
				warmRun()
				coldRun()
			}
			warmRun()
			read, followed, before := cold.process().diskReads(b), cold.followed, cold.cacheCounts()
			r := compare(rounds(), coldRun, warmRun)
			read = (cold.process().diskReads(b) - read) / (cold.followed - followed)
			after := cold.cacheCounts()
			hits := 1 - (after.misses-before.misses)/(after.lookups-before.lookups)
			cold.checkClicks(cold.clicksApplied)
			report(b, c.name+" over "+linksText(many.count), c.target+" the rate at 100,000", r.ratio >= c.least,
				"%s; %.0f%% hits; %.0f bytes from the disk for each", r, 100*hits, read)
			cold.Stop()
			warm.process().resume()
			warm.Stop()
		})
	}
}
