//go:build unix

package cluster

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

// mutant is the service with one safeguard taken out, and the fault of the suite
// that must then break a promise.
type mutant struct {
	without  string
	mutation testbed.Mutation
	fault    fault
	breaks   history.Rule
}

func mutants() []mutant {
	return []mutant{{
		without: "lease", fault: cutOffResolver(), breaks: history.WithinBudget,
		mutation: testbed.Mutation{
			File: "internal/platform/lease/keeper.go",
			Old:  "return max(k.cfg.Budget-age, 0)", New: "return max(k.cfg.Budget-age, k.cfg.Budget)",
		},
	}, {
		without: "lease's wall clock", fault: suspendResolver(), breaks: history.WithinBudget,
		mutation: testbed.Mutation{File: "internal/platform/lease/keeper.go", Old: " time.Duration(now.UnixNano()-since.UnixNano()),"},
	}, {
		without: "lease's monotonic clock", fault: setClockBack(), breaks: history.WithinBudget,
		mutation: testbed.Mutation{File: "internal/platform/lease/keeper.go", Old: "now.Sub(*since), "},
	}, {
		without: "barrier", fault: deposeLeader(true), breaks: history.NoFalse404,
		mutation: testbed.Mutation{
			File: "streams/stream.go",
			Old:  "func (s *stream) takeHead(ctx context.Context) (uint64, error) {\n",
			New:  "func (s *stream) takeHead(ctx context.Context) (uint64, error) {\n\treturn Log{s}.End(ctx)\n",
		},
	}, {
		without: "fence", fault: stallProjector(), breaks: setBack,
		mutation: testbed.Mutation{
			File: "streams/bucket.go",
			Old:  "\tif len(records) == 0 {\n",
			New: "\tconditional := func(subject string, data []byte, _ uint64) *nats.Msg { return &nats.Msg{Subject: subject, Data: data} }\n" +
				"\tif len(records) == 0 {\n",
		},
	}, {
		without: "guard", fault: holdWriter(), breaks: history.GivenOnce,
		mutation: testbed.Mutation{
			File: "streams/guard.go",
			Old:  "maps.Copy(msg.Header, condition)", New: "maps.DeleteFunc(condition, func(string, []string) bool { return true })",
		},
	}, {
		without: "floor", fault: holdResolver(false), breaks: history.WithinBudget,
		mutation: testbed.Mutation{
			File: "gateway/internal/resolver/copy.go",
			Old:  "if jumped := c.position.Load() < floor; jumped {", New: "if false {",
		},
	}, {
		without: "gap check", fault: holdResolver(true), breaks: history.WithinBudget,
		mutation: testbed.Mutation{
			File: "internal/eventlog/gaps.go",
			Old:  "if len(gaps) == 0 || r.log.cfg.Auditor == nil {", New: "if true {",
		},
	}}
}

// patientConf returns a nats.conf under which a request that is held stays alive, however
// long a busy machine takes to trim. By default NATS gives up a batch after ten seconds.
func patientConf(t *testing.T) string {
	return mutantConf(t, testbed.Mutation{
		File: "nats.conf", Old: "  sync_interval: always\n", New: "  sync_interval: always\n  limits { batch { timeout: \"3m\" } }\n",
	}, "ping_max: 18")
}

// mutantConf writes a changed nats.conf, with more lines at its end.
func mutantConf(t *testing.T, m testbed.Mutation, more ...string) string {
	conf, err := m.Apply(binaries.root)
	must(t, err)
	path := filepath.Join(t.TempDir(), "nats.conf")
	must(t, os.WriteFile(path, append(conf, strings.Join(more, "\n")+"\n"...), 0o600))
	return path
}

// build returns the description of a cluster that runs the mutant.
func (m mutant) build(t *testing.T) testbed.Config {
	if err := m.fault.needs.unmet(); err != nil {
		t.Skipf("skipped: %v", err)
	}
	cfg, mutations := configFor(t, []fault{m.fault}), []testbed.Mutation{m.mutation}
	if cfg.Clocks {
		mutations = append(mutations, testbed.SkewedClocks())
	}
	cfg.Jetlink, cfg.Conf = filepath.Join(binaries.dir, "without-"+strings.ReplaceAll(m.without, " ", "-")), patientConf(t)
	must(t, testbed.BuildMutant(t.Context(), binaries.root, cfg.Jetlink, mutations...))
	return cfg
}

// mutantRounds bounds the rounds that a mutant may survive. One is enough, unless a busy
// machine makes it miss the moment in which a deposed leader still answers.
const mutantRounds = 8

// TestTheCheckerCatchesMutants shows that the suite's silence means something.
// It uses the workload and the faults of TestFaults unchanged.
func TestTheCheckerCatchesMutants(t *testing.T) {
	buildBinaries(t)
	for _, m := range mutants() {
		t.Run("without the "+m.without, func(t *testing.T) {
			_, err := m.mutation.Apply(binaries.root)
			must(t, err)
			if !long() {
				t.Skip("the mutation still applies; `make chaos` builds and runs it")
			}
			cfg := m.build(t)
			t.Parallel() // No build then slows a cluster down.
			rng := rand.New(rand.NewPCG(*seedFlag, 0))
			r := newHarnessOf(t, cfg)
			r.withHistory(m.fault.s3)
			w := r.startEverything(rng)
			for round := range mutantRounds {
				w.play(fork(rng), m.fault)
				found := w.violations()
				if i := slices.IndexFunc(found, func(v history.Violation) bool { return v.Rule == m.breaks }); i >= 0 {
					broken := map[history.Rule]int{}
					for _, v := range found {
						broken[v.Rule]++
					}
					t.Logf("caught in round %d, with %v, such as\n%s", round+1, broken, found[i])
					return
				}
			}
			t.Errorf("in %d rounds the checker never found that %s", mutantRounds, m.breaks)
		})
	}
}
