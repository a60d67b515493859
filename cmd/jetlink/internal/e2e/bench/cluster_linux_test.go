package bench_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/sharedtest"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/streams"
	"github.com/jetlink/jetlink/streams/event"
)

// cluster is three NATS nodes on nats.conf, and a process for each role.
type cluster struct {
	*testbed.Cluster
	api, resolver *testbed.Service
	links         seed
}

func startCluster(b *testing.B, links int) cluster {
	bed, err := testbed.Start(withTimeout(b), testbed.Config{
		Dir: b.TempDir(), NATS: natsBinary(b), Jetlink: jettest.Binary(b), Conf: filepath.Join(sharedtest.Root(b), "nats.conf"),
	})
	must(b, err)
	b.Cleanup(bed.Close)
	c := cluster{Cluster: bed}
	c.add(b, "projector")
	c.api, c.resolver = c.add(b, "api"), c.add(b, "resolver")
	api := dial(b, c.api.HTTP)
	var paths string
	for range links {
		must(b, creating(c.AdminKey)(api))
		paths += jettest.Decode[event.Link](b, string(api.response.Body())).Path
	}
	c.links = listed("", paths)
	return c
}

func (c cluster) add(b *testing.B, role string) *testbed.Service {
	s, err := c.Add(testbed.ServiceConfig{
		Name: fmt.Sprint(role, "-", len(c.Services)), Roles: role, User: role, Budget: 30 * time.Second, Args: []string{"--trusted-proxies", "127.0.0.1"},
	})
	must(b, err)
	must(b, s.AwaitReady(withTimeout(b)))
	return s
}

// withTimeout returns a context for one wait.
func withTimeout(b *testing.B) context.Context {
	ctx, cancel := context.WithTimeout(b.Context(), 3*natstest.Timeout)
	b.Cleanup(cancel)
	return ctx
}

func BenchmarkTakedown(b *testing.B) {
	const blocks, length = 500, 25 * time.Second
	c := startCluster(b, blocks)
	api, resolver := dial(b, c.api.HTTP), dial(b, c.resolver.HTTP)
	creates := newPaced(b, c.api.HTTP, 4*clients, plannedCreates, creating(c.AdminKey))
	var beside sync.WaitGroup
	defer beside.Wait()
	beside.Go(func() { creates.run(b, length) })
	var delays []time.Duration
	for i, began := 0, time.Now(); i < blocks && time.Since(began) < length; i++ {
		time.Sleep(time.Until(began.Add(length * time.Duration(i) / blocks)))
		path := c.links.path(i)
		if status, err := resolver.get(path); err != nil || status != http.StatusFound {
			b.Fatalf("before its block, %s got %d (%v)", path, status, err)
		}
		must(b, api.post("/api/v1/links/block", c.AdminKey, `{"path":"`+path+`"}`, http.StatusOK))
		acknowledged := time.Now()
		for ; ; time.Sleep(time.Millisecond) {
			status, err := resolver.get(path)
			if must(b, err); status == http.StatusForbidden {
				break
			}
			if status != http.StatusFound || time.Since(acknowledged) > 30*time.Second {
				b.Fatalf("%s after its block, %s got %d", time.Since(acknowledged), path, status)
			}
		}
		delays = append(delays, time.Since(acknowledged))
	}
	beside.Wait()
	p99 := quantile(delays, .99)
	report(b, "From a block's ack to 403 on another resolver, three nodes, 1,200 creates a second", "p99 ≤ 100 ms", p99 <= 100*time.Millisecond,
		"%.0f ms (median %.0f ms, %d blocks)", milliseconds(p99), milliseconds(quantile(delays, .5)), len(delays))
}

// BenchmarkScan runs on a cluster, because only there does a miss append to the
// log, and with the limit on misses, because that remembers addresses.
func BenchmarkScan(b *testing.B) {
	const steps, step = 6, 5 * time.Second
	c := startCluster(b, 200)
	conn, err := nats.Connect(c.URLs("admin"))
	must(b, err)
	defer conn.Close()
	store, err := streams.Open(b.Context(), conn)
	must(b, err)
	logEnd := func() float64 {
		shard, err := store.Shards()[0].End(b.Context())
		must(b, err)
		control, err := store.Control().End(b.Context())
		must(b, err)
		return float64(shard + control)
	}
	known := newPaced(b, c.resolver.HTTP, 16, 500, following(c.links, every))
	var latencies []time.Duration
	var memory []float64
	var scanned float64
	before, began := logEnd(), time.Now()
	for range steps {
		var beside sync.WaitGroup
		beside.Go(func() { latencies = append(latencies, known.run(b, step)...) })
		r := load{url: c.resolver.HTTP, mode: "scan", cores: bothCores, connections: 2000, length: step}.run(b)
		beside.Wait()
		if r.Refused != r.Requests || r.Broken > 0 {
			b.Fatalf("the scan got %+v", r)
		}
		scanned, memory = scanned+r.Requests, append(memory, process(c.resolver.PID()).anonymousMB(b))
	}
	growth := (logEnd() - before) / time.Since(began).Seconds()
	metrics, err := c.resolver.Get(b.Context(), "/-/metrics")
	if must(b, err); !strings.Contains(metrics, fmt.Sprintf("jetlink_redirect_duration_seconds_count{outcome=%q} 0\n", "unavailable")) {
		b.Error("some unknown names got 503")
	}
	// Heads are spaced 10 ms apart, on a shard and on the control stream.
	bounded := growth <= 210 && slices.Max(memory[steps/2:]) <= 1.25*slices.Max(memory[:steps/2])
	report(b, "A scan of unknown names from many addresses, three nodes", "Memory and log growth bounded; known links answer", bounded,
		"%.1fK names/s; at most %.0f MB in the first half and %.0f MB in the second; %.0f barriers/s; no known link failed, p99 %.0f ms",
		scanned/(steps*step).Seconds()/1000, slices.Max(memory[:steps/2]), slices.Max(memory[steps/2:]), growth, milliseconds(quantile(latencies, .99)))
}
