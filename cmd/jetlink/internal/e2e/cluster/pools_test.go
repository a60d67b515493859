//go:build unix

package cluster

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

// TestPools runs scenes that need no chance, one after another on one cluster.
func TestPools(t *testing.T) {
	t.Parallel()
	r := newHarness(t)
	r.withPostgres()
	r.backups = filepath.Join(r.dir, "backups")
	r.addGateway(fullBudget())
	r.addResolver(fullBudget())
	r.addProjector()
	r.awaitService()
	for _, scene := range []struct {
		name string
		play func(*harness)
	}{
		{"each user has only its own rights", checkRights},
		{"a subscriber reads events", checkSubscriber},
		{"every feature works within those rights", checkFeatures},
		{"racing resolvers keep to a visit limit", checkVisitLimit},
		{"a resolver reads no secret that it does not need", checkResolverSecrets},
		{"a resolver works within its limits", checkResolverLimits},
		{"every node is seen to sync", checkSyncing},
		{"a resolver follows the bucket through its own account", checkWatch},
		{"every metric is documented", checkDocumentedMetrics},
		{"a standby projector takes over", checkStandby},
		{"a remote region", checkRegion},
		{"a rolling restart loses no redirect", checkRollingRestart},
		{"a shard that is down affects only its own links", checkShardDown},
	} {
		passed := t.Run(scene.name, func(scoped *testing.T) {
			r.t = scoped
			defer func() { r.t = t }()
			scene.play(r)
		})
		if !passed {
			return
		}
	}
	r.judge()
	must(t, r.Stop())
}

func checkSyncing(r *harness) {
	for _, s := range r.Services {
		r.awaitMetric(s, "jetlink_nats_servers_checked", func(n float64) bool { return n == 3 })
		r.awaitMetric(s, "jetlink_nats_servers_reachable", func(n float64) bool { return n == 3 })
		if n := r.metric(s, "jetlink_nats_servers_unsafe"); n != 0 {
			r.t.Errorf("%s finds %v unsafe servers", s.Name, n)
		}
	}
}

// checkWatch guards against a watch that fails for ever, which the fall-back to
// the log hides from every other check. Between accounts an empty message ends a
// pull, and barriers were once empty.
func checkWatch(r *harness) {
	const series = `jetlink_resolver_records_total{source="watch"}`
	resolver := r.resolvers[1]
	before := r.metric(resolver, series)
	r.newLink(r.gateways[0], 0)
	r.awaitMetric(resolver, series, func(n float64) bool { return n > before })

	log := r.storeAs("resolver").Control()
	r.await(func() error {
		after, err := log.Head(r.t.Context())
		if err != nil {
			return err
		}
		tail, err := log.Tail(r.t.Context(), after)
		if err != nil {
			return err
		}
		defer tail.Close()
		for barriers := 0; barriers < 3; {
			entries, err := tail.Next(r.t.Context(), 10)
			if err != nil {
				return errors.Join(errors.New("the tail ended at a barrier"), err)
			}
			barriers += len(entries)
		}
		return nil
	})
}

// checkStandby loses each projector in turn, so the active one is among them.
func checkStandby(r *harness) {
	first, second := r.projectors[0], r.addProjector()
	must(r.t, second.AwaitReady(withTimeout(r.t)))
	projects := func() {
		for shard := range shards {
			r.newLink(r.gateways[0], shard)
		}
		r.awaitProjections()
	}
	first.Pause()
	projects()
	first.Resume()
	second.Kill()
	projects()
	must(r.t, second.Start())
}

func checkRollingRestart(r *harness) {
	r.awaitWhole()
	w := startWorkload(r, rand.New(rand.NewPCG(1, 0)))
	s := span{from: r.Now(), unharmed: r.Services}
	for _, n := range r.Nodes {
		must(r.t, n.Restart())
		w.through(r.awaitWhole)
		r.until(http.StatusCreated, func() history.Op { return r.create(r.gateways[0], draft{destination: r.newDestination("plain")}) })
	}
	w.through(r.awaitService)
	w.stop()
	if s.to = r.Now(); w.checkRedirects(r.Ops(), s) == 0 {
		r.t.Error("no redirect was tried")
	}
}
