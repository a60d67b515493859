//go:build unix

package cluster

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/clock"
	"github.com/jetlink/jetlink/internal/testkit/testbed/disk"
)

// need is something that a fault requires of its cluster.
type need int

const (
	nothing need = iota
	ownDisks
	ownClocks
	smallStore
)

// unmet returns why this machine cannot provide it, or nil.
func (n need) unmet() error {
	switch {
	case n == ownDisks:
		return disk.Available()
	case n == ownClocks && !clock.Supported:
		return errors.New("a process's clocks can be set only on Linux on amd64")
	}
	return nil
}

// configFor describes a cluster that has what the faults need. Only if they set clocks
// does it run other binaries than the shipped ones.
func configFor(t *testing.T, faults []fault) testbed.Config {
	needed := func(n need) bool { return slices.ContainsFunc(faults, func(f fault) bool { return f.needs == n }) }
	buildBinaries(t)
	cfg := testbed.Config{Jetlink: jettest.Binary(t), Disks: needed(ownDisks), Clocks: needed(ownClocks)}
	if needed(smallStore) {
		cfg.MaxStore = smallStoreSize
	}
	if cfg.Clocks {
		cfg.Jetlink, cfg.NATS = buildSkewed(t)
	}
	return cfg
}

func buildSkewed(t *testing.T) (jetlink, nats string) {
	b := &binaries
	jetlink, nats = filepath.Join(b.dir, "skewed-jetlink"), filepath.Join(b.dir, "skewed-nats-server")
	b.skewedOnce.Do(func() {
		b.skewedErr = errors.Join(
			testbed.BuildMutant(t.Context(), b.root, jetlink, testbed.SkewedClocks()), testbed.BuildSkewedNATS(t.Context(), b.root, nats))
	})
	must(t, b.skewedErr)
	return jetlink, nats
}
