//go:build unix

package cluster

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/testbed"
)

var (
	faultsFlag   = flag.Int("faults", 0, "inject at least this many faults, hold the service to its time limits, and run the mutants")
	seedFlag     = flag.Uint64("seed", 0, "the seed of faults and workload; by default 1, or with -faults a random one")
	clustersFlag = flag.Int("clusters", 2, "the clusters that share the faults of a long run")
	keepFlag     = flag.Bool("keep", false, "keep the logs and data of a run that passes")
	onlyFlag     = flag.String("only", "", "inject only the faults whose names match this regular expression")
)

// long reports a run on a quiet machine, where it is fair to time the service.
func long() bool { return *faultsFlag > 0 }

// waitTimeout is how long a test waits for something that must happen.
const waitTimeout = 3 * time.Minute

// binaries is filled by the first test that needs it.
var binaries struct {
	once            sync.Once
	dir, root, nats string
	err             error
	skewedOnce      sync.Once
	skewedErr       error
}

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than there are cores can overlap.
	err := flag.Set("test.parallel", "4")
	flag.Parse()
	if err == nil {
		binaries.dir, err = os.MkdirTemp("", "jetlink-binaries-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	_ = os.RemoveAll(binaries.dir) // A leftover folder fails no test.
}

func buildBinaries(t *testing.T) {
	t.Helper()
	b := &binaries
	b.once.Do(func() {
		ctx := context.Background()
		b.nats = filepath.Join(b.dir, "nats-server")
		if b.root, b.err = testbed.Root(ctx); b.err == nil {
			b.err = testbed.BuildNATS(ctx, b.root, b.nats)
		}
	})
	must(t, b.err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withTimeout returns a context for one wait.
func withTimeout(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	return ctx
}
