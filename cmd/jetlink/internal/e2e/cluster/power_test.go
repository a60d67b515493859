//go:build unix

package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/disk"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

// powerFaults drop what was not synced. PostgreSQL and the history keep their power.
func powerFaults() []fault {
	return []fault{
		{name: "cut the power of a NATS leader", rare: true, needs: ownDisks, inject: func(r *round) func() {
			return r.cutPower(r.lose(r.leader()))
		}},
		{name: "cut the power of everything", rare: true, needs: ownDisks, alone: true, inject: func(r *round) func() {
			return r.stopEverything(r.cutPower)
		}},
	}
}

func (r *round) cutPower(p *testbed.Process) func() {
	must(r.t, p.CutPower())
	return func() { must(r.t, p.Start()) }
}

// TestTheCheckerCatchesNATSWithoutSyncing shows that a power cut loses what a kill does not.
// Only NATS comes back, because the service would refuse a store that has lost its end.
func TestTheCheckerCatchesNATSWithoutSyncing(t *testing.T) {
	if !long() {
		t.Skip("`make chaos` runs it")
	}
	if err := disk.Available(); err != nil {
		t.Skipf("skipped: this machine cannot cut a disk's power: %v", err)
	}
	buildBinaries(t)
	conf := mutantConf(t, testbed.Mutation{File: "nats.conf", Old: "  sync_interval: always\n"})
	r := &round{rng: rand.New(rand.NewPCG(*seedFlag, 0)), workload: &workload{
		harness: newHarnessOf(t, testbed.Config{Jetlink: jettest.Binary(t), Conf: conf, Disks: true}),
	}}
	gateway := r.addGateway(fullBudget())
	r.awaitService()
	for _, n := range r.Nodes {
		must(t, n.Disk.Sync()) // The streams themselves must be there afterwards.
	}
	for i := range 20 {
		r.newLink(gateway, i%shards)
	}
	r.stopEverything(r.cutPower)
	for _, n := range r.Nodes {
		must(t, n.Start())
	}
	found := r.violations()
	i := slices.IndexFunc(found, func(v history.Violation) bool { return v.Rule == history.NothingLost })
	if i < 0 {
		t.Fatalf("the checker did not find that %s, but %v", history.NothingLost, found)
	}
	t.Logf("caught, with %d violations, such as\n%s", len(found), found[i])
}
