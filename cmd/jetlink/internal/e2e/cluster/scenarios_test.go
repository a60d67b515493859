//go:build unix

package cluster

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

// scenario is a kind of fault that needs an installation of its own.
type scenario struct {
	name  string
	needs need
	// every is how many of a run's faults go with each of its own, beyond the first.
	every int
	// play injects about so many faults, and has the history judged.
	play func(t *testing.T, rng *rand.Rand, faults int) outcome
}

// outcome is what one installation went through.
type outcome struct {
	w      *workload
	spans  []span
	faults int
}

func scenarios() []scenario {
	return []scenario{
		{"cut the power of an all-in-one", ownDisks, 50, cutAllInOne},
		{"upgrade from the first release", nothing, 500, upgradeFirstRelease},
		{"lose a region", nothing, 100, loseRegions},
	}
}

// playScenarios runs them one after another, and returns how many matched.
func playScenarios(t *testing.T, rng *rand.Rand, only *regexp.Regexp, total *tally) (matched int) {
	for _, s := range scenarios() {
		if rng := fork(rng); only.MatchString(s.name) {
			matched++
			t.Run(s.name, func(t *testing.T) {
				if err := s.needs.unmet(); err != nil {
					t.Skipf("skipped: %v", err)
				}
				total.add(s.play(t, rng, 1+*faultsFlag/s.every))
			})
		}
	}
	return matched
}
