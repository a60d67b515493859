//go:build unix

package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetlink/jetlink/internal/api/rest"
	"github.com/jetlink/jetlink/internal/domain/link"
	"github.com/jetlink/jetlink/internal/eventlog/codec"
	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/pgtest"
	"github.com/jetlink/jetlink/internal/testkit/s3test"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
	"github.com/jetlink/jetlink/streams"
)

const (
	shards = 2
	// shortBudget ends within a fault, so that promise 4 is put to the test.
	shortBudget = 2 * time.Second
)

// fullBudget must outlast the loss of a node, so that promise 5 is put to the
// test. It is the default wherever the service may be timed.
func fullBudget() time.Duration {
	if long() {
		return 30 * time.Second
	}
	return waitTimeout
}

// harness is a cluster under test, and a client whose history is judged at the end.
type harness struct {
	*testbed.Cluster
	*client
	t        *testing.T
	dir      string
	store    *streams.Store
	postgres *pgtest.Server
	// history is the value of --history, if there is one, and s3 its server, if it has one.
	history string
	s3      *s3test.Server
	// backups is the projectors' value of --backup-to, if they have one.
	backups string
	// region is where the next service is added, if the nodes have regions.
	region string
	// found holds the violations that no client can see.
	found []history.Violation
	// excusedUpTo is how much of each log was written by the end of the last damage.
	excusedUpTo map[*testbed.Service]int
	// format1 keeps clients to what the first release can do.
	format1 atomic.Bool
	// A gateway has the api and resolver roles, and is among the resolvers too.
	gateways, resolvers, projectors []*testbed.Service
}

// newHarness starts NATS and no service, with the shipped binary and nats.conf.
func newHarness(t *testing.T) *harness {
	t.Helper()
	buildBinaries(t)
	return newHarnessOf(t, testbed.Config{Jetlink: jettest.Binary(t)})
}

func newHarnessOf(t *testing.T, cfg testbed.Config) *harness {
	t.Helper()
	cfg.NATS, cfg.Shards, cfg.Proxied = cmp.Or(cfg.NATS, binaries.nats), shards, true
	r := startHarness(t, cfg)
	r.client = newClient(t.Context(), r.AdminKey)
	r.store = r.storeAs("admin")
	return r
}

// startHarness returns one that has neither a client nor a store yet.
func startHarness(t *testing.T, cfg testbed.Config) *harness {
	t.Helper()
	dir, err := os.MkdirTemp("", "jetlink-cluster-")
	must(t, err)
	r := &harness{t: t, dir: dir}
	t.Cleanup(r.keepEvidence)
	cfg.Dir = dir
	r.Cluster, err = testbed.Start(withTimeout(t), cfg)
	must(t, err)
	t.Cleanup(func() {
		r.Close()
		must(t, r.Unmount())
	})
	return r
}

func (r *harness) storeAs(user string) (store *streams.Store) {
	r.t.Helper()
	conn := r.connect(user, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
	r.await(func() (err error) {
		store, err = streams.Open(r.t.Context(), conn)
		return err
	})
	return store
}

func (r *harness) connect(user string, options ...nats.Option) *nats.Conn {
	r.t.Helper()
	conn, err := nats.Connect(r.URLs(user), append(options, nats.Timeout(waitTimeout))...)
	must(r.t, err)
	r.t.Cleanup(conn.Close)
	return conn
}

func (r *harness) keepEvidence() {
	if !r.t.Failed() && !*keepFlag {
		must(r.t, os.RemoveAll(r.dir))
		return
	}
	if r.client != nil {
		var text strings.Builder
		for _, op := range r.Ops() {
			fmt.Fprintln(&text, op)
		}
		must(r.t, os.WriteFile(filepath.Join(r.dir, "history.log"), []byte(text.String()), 0o600))
	}
	r.t.Logf("the history, and every process's log and data, are kept in %s", r.dir)
}

// note logs a step with both clocks: the history's, and that of the logs.
func (r *harness) note(format string, args ...any) {
	r.t.Helper()
	r.t.Logf("%s %7.3fs %s", time.Now().Format("15:04:05.000"), r.Now().Seconds(), fmt.Sprintf(format, args...))
}

func (r *harness) withPostgres() {
	if pgtest.Expected() {
		r.postgres = pgtest.New(r.t)
	} else {
		r.t.Log("skipping PostgreSQL and its fault, because it is not installed: run `apt-get install postgresql` or `brew install postgresql`")
	}
}

func serveFlags() []string {
	return []string{"--base-url", "https://go.example", "--miss-rate", "0", "--retire-after", "0s", "--webhook-allow", "127.0.0.1/32"}
}

func (r *harness) add(name, roles, user string, budget time.Duration) *testbed.Service {
	r.t.Helper()
	cfg := testbed.ServiceConfig{Name: name, Region: r.region, Roles: roles, User: user, Budget: budget, Args: serveFlags()}
	if r.postgres != nil && roles != "resolver" {
		cfg.Postgres = r.postgres.URL()
	}
	if r.history != "" {
		cfg.Args = append(cfg.Args, "--history", r.history)
	}
	if r.s3 != nil {
		cfg.S3, cfg.Env = r.s3.Address(), r.s3.Env()
	}
	if roles == "projector" {
		cfg.Args = append(cfg.Args, "--log-level", "debug") // It tells of seals and merges.
		if r.backups != "" {
			cfg.Args = append(cfg.Args, "--backup-to", r.backups)
		}
	}
	s, err := r.Add(cfg)
	must(r.t, err)
	return s
}

func (r *harness) addGateway(budget time.Duration) *testbed.Service {
	s := r.add("gateway-"+strconv.Itoa(len(r.gateways)), "api,resolver", "api", budget)
	r.gateways, r.resolvers = append(r.gateways, s), append(r.resolvers, s)
	return s
}

func (r *harness) addResolver(budget time.Duration) *testbed.Service {
	s := r.add("resolver-"+strconv.Itoa(len(r.resolvers)-len(r.gateways)), "resolver", "resolver", budget)
	r.resolvers = append(r.resolvers, s)
	return s
}

func (r *harness) addProjector() *testbed.Service {
	s := r.add("projector-"+strconv.Itoa(len(r.projectors)), "projector", "projector", fullBudget())
	r.projectors = append(r.projectors, s)
	return s
}

// await fails the test unless an attempt comes to succeed with no process crashing.
func (r *harness) await(attempt func() error) {
	r.t.Helper()
	began := time.Now()
	var last error
	err := testbed.Await(withTimeout(r.t), func() error {
		if r.Crashed() != nil {
			return nil
		}
		err := attempt()
		last = cmp.Or(err, last)
		return err
	})
	if waited := time.Since(began); waited > 3*time.Second && last != nil {
		r.note("    waited %s, last because %v", waited.Round(time.Second), last)
	}
	must(r.t, errors.Join(err, r.Crashed()))
}

// until repeats a request until it has a status, and returns that one.
func (r *harness) until(status int, request func() history.Op) (op history.Op) {
	r.t.Helper()
	r.await(func() error {
		if op = request(); op.Status != status {
			return fmt.Errorf("want %d: %s", status, op)
		}
		return nil
	})
	return op
}

func (r *harness) shardOf(name string) int {
	return r.store.ShardOf(link.Ref{Key: link.Key(keyOf(name))}).Index()
}

// aliasIn returns an unused name that belongs to a shard.
func (r *harness) aliasIn(shard int) string {
	for {
		if name := r.newAlias(); r.shardOf(name) == shard {
			return name
		}
	}
}

// newLink makes a link in a shard, however many attempts that takes.
func (r *harness) newLink(gateway *testbed.Service, shard int) string {
	r.t.Helper()
	d := draft{name: r.aliasIn(shard), destination: r.newDestination(keyedMark)}
	return r.until(http.StatusCreated, func() history.Op { return r.create(gateway, d) }).Name
}

func (r *harness) awaitWhole() {
	r.t.Helper()
	r.await(func() error { return r.Whole(r.t.Context()) })
}

// awaitService waits until everything works: every process is ready, every gateway
// creates in every shard, every resolver finds those links, and the projections
// have them. Resolvers do without a projector, so only the last shows one at work.
func (r *harness) awaitService() {
	r.t.Helper()
	for _, s := range r.Services {
		must(r.t, s.AwaitReady(withTimeout(r.t)))
	}
	for _, gateway := range r.gateways {
		for shard := range shards {
			name := r.newLink(gateway, shard)
			for _, resolver := range r.resolvers {
				r.until(http.StatusFound, func() history.Op { return r.visit(resolver, name) })
			}
		}
	}
	if len(r.projectors) > 0 {
		r.awaitProjections()
	}
}

// awaitProjections waits until each has passed where its stream ended at first.
func (r *harness) awaitProjections() {
	r.t.Helper()
	r.awaitProjectionsAt(r.gateways[0])
}

func (r *harness) awaitProjectionsAt(gateway *testbed.Service) {
	r.t.Helper()
	ends := map[string]uint64{}
	r.await(func() error {
		var answer rest.Projections
		faults := []error{r.read(gateway, "/api/v1/projections", &answer)}
		for _, p := range answer.Projections {
			name := string(p.Name)
			if name != "links" && r.postgres == nil {
				continue
			}
			if _, known := ends[name]; !known && p.Error == "" {
				ends[name] = p.End
			}
			if p.Error != "" || p.Position < ends[name] {
				faults = append(faults, fmt.Errorf("the %s projection is at %d of %d %s", name, p.Position, ends[name], p.Error))
			}
		}
		return errors.Join(faults...)
	})
}

// readLog returns every link event in the store, sealed or not.
func (r *harness) readLog() (log []history.Link) {
	r.t.Helper()
	var after [streams.MaxShards]uint64
	// read takes a shard on to a cut, or with zero to its head.
	read := func(shard *streams.Shard, cut uint64) {
		r.await(func() error {
			ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Second)
			defer cancel()
			head, err := shard.Head(ctx)
			if err != nil {
				return err
			}
			return shard.Read(ctx, after[shard.Index()], cmp.Or(cut, head), func(entries []streams.Entry) error {
				for _, e := range entries {
					if after[shard.Index()] = e.Seq; len(e.Data) == 0 {
						continue
					}
					stored, err := codec.Decode(e.Data)
					must(r.t, err)
					l := stored.Link
					if !l.ExpiresAt.IsZero() {
						continue // The recorded clients make none, and retirement erases their past.
					}
					log = append(log, history.Link{
						Name: l.Ref.Key.Path(), ID: l.ID, Version: l.Version, Destination: l.LongURL, Blocked: l.Blocked,
						Paused: l.Paused, Locked: l.PasswordHash != "", Deleted: l.Deleted, MaxVisits: l.MaxVisits,
					})
				}
				return nil
			})
		})
	}
	for _, move := range r.routing().Moves {
		for i, cut := range move.Cuts {
			read(r.store.Shards()[i], cut)
		}
	}
	for shard := range r.store.EachShard() {
		read(shard, 0)
	}
	return log
}

func (r *harness) violations() []history.Violation {
	r.t.Helper()
	h := history.History{Ops: r.Ops(), Budgets: map[string]time.Duration{}}
	h.Log = r.readLog()
	for _, s := range r.Services {
		h.Budgets[s.Name] = s.Budget
	}
	return append(history.Check(h), r.found...)
}

// alarming matches a log line that no fault excuses, such as nats.conf refusing
// a role something that it needs.
var alarming = regexp.MustCompile(`(?i)permissions violation|DATA RACE|panic`)

// judge checks the history and the logs.
func (r *harness) judge() {
	r.t.Helper()
	found := r.violations()
	for _, v := range found[:min(len(found), 10)] {
		r.t.Error(v)
	}
	if len(found) > 10 {
		r.t.Errorf("and %d more violations", len(found)-10)
	}
	r.checkLogs(alarming, nil)
	r.checkLogs(damageAlarm, r.excusedUpTo)
	must(r.t, r.Crashed())
}

// checkLogs fails the test if a line matches, past an offset in each service's log.
func (r *harness) checkLogs(alarm *regexp.Regexp, from map[*testbed.Service]int) {
	r.t.Helper()
	for _, s := range r.Services {
		log := s.Tail(1 << 30)
		for line := range strings.Lines(log[from[s]:]) {
			if alarm.MatchString(line) && !echoes(line, log[:from[s]]) {
				r.t.Errorf("%s logged: %s", s.Name, line)
				break
			}
		}
	}
}
