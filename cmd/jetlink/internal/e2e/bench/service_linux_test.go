package bench_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetlink/jetlink/internal/api/rest"
	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/sharedtest"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/streams"
	"github.com/jetlink/jetlink/streams/event"
)

// service is a Jetlink process with its defaults, but for the rate limits.
type service struct {
	*jettest.Server
	b *testing.B
	// profiles is the address of its Go profiles.
	profiles string
	// followed is the redirects that the load has counted.
	followed float64
}

func startService(b *testing.B, data, cores string, args ...string) *service {
	return startBinary(b, jettest.Binary(b), data, cores, args...)
}

func startBinary(b *testing.B, binary, data, cores string, args ...string) *service {
	profiles := fmt.Sprintf("127.0.0.1:%d", natstest.FreePort(b))
	s := &service{b: b, profiles: "http://" + profiles + "/debug/pprof/", Server: jettest.New(b, jettest.Options{
		Binary: binary, Data: data, Wrap: []string{"taskset", "-c", cores},
		Args: append([]string{"--create-rate", "0", "--miss-rate", "0", "--base-url", "https://short.example", "--pprof-listen", profiles}, args...),
	})}
	s.Start()
	b.Logf("profiles are at %s", s.profiles)
	return s
}

func (s *service) process() process { return process(s.PID()) }

// settle waits until no projection lags.
func (s *service) settle() {
	s.await("the projections have caught up", func() bool {
		settled := true
		for _, p := range jettest.Decode[rest.Projections](s.b, s.Get("/api/v1/projections").Want(s.b, http.StatusOK).Body).Projections {
			settled = settled && p.Lag == 0 && p.Rebuild == nil && p.Error == ""
		}
		return settled
	})
}

// awaitIdle lets the work that follows a start end, above all the paced check of a long tail.
func (s *service) awaitIdle() {
	const period, busy = 2 * time.Second, 0.04
	s.settle()
	s.await("the service is idle", func() bool {
		before := s.process().cpu(s.b)
		time.Sleep(period)
		return s.process().cpu(s.b)-before < busy*period.Seconds()
	})
}

func (s *service) await(what string, done func() bool) {
	for deadline := time.Now().Add(30 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.b.Fatalf("timed out waiting until %s", what)
		}
	}
}

// follow returns a run of redirects, for which alone the service is not paused.
func (s *service) follow(paths string) func() sample {
	return s.redirects(func() load { return followLoad(s.URL, paths) })
}

func (s *service) redirects(next func() load) func() sample {
	s.process().pause()
	return func() sample {
		s.process().resume()
		defer s.process().pause()
		// Another's run may have outlasted the lease.
		natstest.Eventually(s.b, "the service is ready", func() bool { return s.Get("/-/ready").Status == http.StatusOK })
		result := next().measure(s.b, s.process())
		s.followed += result.count
		return result
	}
}

func followLoad(url, paths string) load {
	return load{url: url, mode: "follow", arguments: []string{paths}, cores: loadCore, connections: clients, length: 2 * time.Second}
}

// checkClicks voids the run unless the stored clicks reach the load's count.
func (s *service) checkClicks(stored func() float64) {
	s.process().resume()
	natstest.Eventually(s.b, "the clicks are published", func() bool { return s.Metric("jetlink_clicks_published_total") >= s.followed })
	if dropped, total := s.Metric("jetlink_clicks_dropped_total"), stored(); dropped > 0 || total < s.followed {
		s.b.Errorf("of %.0f redirects, %.0f were stored and %.0f dropped", s.followed, total, dropped)
	}
}

// clicksApplied waits for the metric, which moves only once a commit has returned, and so after the lag.
func (s *service) clicksApplied() (total float64) {
	s.settle()
	natstest.Eventually(s.b, "the clicks are applied", func() bool {
		total = s.Metric("jetlink_clicks_applied_total")
		return total >= s.followed
	})
	return total
}

// clicksInSQL adds up every link's total.
func (s *service) clicksInSQL() (total float64) {
	s.settle()
	for cursor := ""; ; {
		page := jettest.Decode[rest.LinkPage](s.b, s.Get("/api/v1/links?limit=1000&cursor="+cursor).Want(s.b, http.StatusOK).Body)
		for _, l := range page.Links {
			total += float64(l.Clicks)
		}
		if page.Next == nil {
			return total
		}
		cursor = *page.Next
	}
}

func natsBinary(b *testing.B) string {
	path := filepath.Join(sharedDir(b), "nats-server")
	must(b, testbed.BuildNATS(b.Context(), sharedtest.Root(b), path))
	return path
}

// startNATS runs a nats-server that syncs every write, on streams in the embedded
// server's layout.
func startNATS(b *testing.B, dir, cores string) (url string, p process) {
	port := natstest.FreePort(b)
	conf := filepath.Join(b.TempDir(), "nats.conf")
	must(b, os.WriteFile(conf, fmt.Appendf(nil, `listen: 127.0.0.1:%d
		log_file: %q
		jetstream { store_dir: %q, sync_interval: always, max_file_store: 1TB }
		accounts { JETLINK { jetstream: enabled, users: [{user: bench, password: bench}] } }`, port, conf+".log", dir), 0o600))
	url, p = fmt.Sprintf("nats://bench:bench@127.0.0.1:%d", port), launch(b, cores, natsBinary(b), "-c", conf)
	natstest.Eventually(b, "NATS has started", func() bool {
		conn, err := nats.Connect(url)
		conn.Close()
		return err == nil
	})
	return url, p
}

// loneResolver is a resolver whose NATS server runs on the load's core.
type loneResolver struct {
	*service
	nats       string
	natsServer process
	// store is the flags that give another process the same store.
	store []string
}

func startResolver(b *testing.B, s seed) loneResolver {
	url, server := startNATS(b, filepath.Join(s.data, "nats"), loadCore)
	store := []string{"--nats", url, "--history", filepath.Join(s.data, "history")}
	return loneResolver{startService(b, s.data, serverCore, append(store, "--roles", "resolver")...), url, server, store}
}

// clicksInStream adds up the click batches, since no projector runs.
func (r loneResolver) clicksInStream() (total float64) {
	ctx := r.b.Context()
	conn, err := nats.Connect(r.nats)
	must(r.b, err)
	defer conn.Close()
	store, err := streams.Open(ctx, conn)
	must(r.b, err)
	for entry := (streams.Entry{}); ; {
		entry, err = store.Clicks().After(ctx, entry.Seq)
		if must(r.b, err); entry.Seq == 0 {
			return total
		}
		var batch event.ClickBatch
		must(r.b, json.Unmarshal(entry.Data, &batch))
		for _, c := range batch.Data.Counts {
			total += float64(c.Count)
		}
	}
}
