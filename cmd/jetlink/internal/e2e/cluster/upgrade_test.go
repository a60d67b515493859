//go:build unix

package cluster

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/releasetest"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
)

// upgradeFirstRelease follows the manual from the first release to this one, while clients
// work. It counts as one fault.
func upgradeFirstRelease(t *testing.T, rng *rand.Rand, _ int) outcome {
	old, binary := releasetest.First(t), jettest.Binary(t)
	buildBinaries(t)
	r := newHarnessOf(t, testbed.Config{Jetlink: old.Binary, Conf: old.Conf, SettingsWriter: binary})
	r.withPostgres()
	r.format1.Store(true)
	w := r.startEverything(rng)
	r.takeBackup()
	r.UseJetlink(binary)
	r.UseWrittenConf()
	var spans []span
	for _, step := range upgradeSteps(w) {
		spans = append(spans, w.play(fork(rng), step))
	}
	r.format1.Store(false)
	r.note("clients use what format 2 allows")
	time.Sleep(5 * time.Second)
	w.finish()
	r.judge()
	if r.postgres != nil {
		jettest.Run(t, "verify", "--server", r.gateways[0].HTTP, "--key", r.AdminKey).OK(t)
	}
	return outcome{w, spans, 1}
}

func (r *harness) takeBackup() {
	r.await(func() error {
		return r.Run(r.t.Context(), "admin", "backup", filepath.Join(r.dir, "backup.jetlink"), "--server", r.gateways[0].HTTP)
	})
}

func upgradeSteps(w *workload) (steps []fault) {
	for _, s := range slices.Concat(w.pureResolvers(), w.projectors, w.gateways) {
		steps = append(steps, fault{name: "replace " + s.Name, inject: func(r *round) func() {
			must(r.t, r.strike(s).Restart())
			return func() {}
		}})
	}
	steps = append(steps, fault{name: "raise the format", inject: func(r *round) func() {
		// No process of the first release is left to wait for.
		r.await(func() error {
			return r.Run(r.t.Context(), "admin", "init", "--upgrade", "--takedown-budget", shortBudget.String())
		})
		return func() {}
	}})
	for _, n := range w.Nodes {
		steps = append(steps, fault{name: "give " + n.Name + " the new nats.conf", inject: func(r *round) func() {
			must(r.t, n.Restart())
			return func() {}
		}})
	}
	return steps
}
