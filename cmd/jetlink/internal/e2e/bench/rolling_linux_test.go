package bench_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/testbed"
)

// balance returns the address of an nginx that passes a request on to the next
// process as the manual's configuration does.
func balance(b *testing.B, pool ...*testbed.Service) string {
	var servers strings.Builder
	for _, s := range pool {
		fmt.Fprintf(&servers, "server %s max_fails=0; ", strings.TrimPrefix(s.HTTP, "http://"))
	}
	url, _ := launchNginx(b, bothCores, "error_log /dev/null; upstream jetlink { "+servers.String()+"keepalive 64; }",
		`proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $http_host;
		proxy_next_upstream error timeout http_503; location / { proxy_pass http://jetlink; }`)
	return url
}

// tally counts the outcomes of exchanges, which may then fail without ending their load.
type tally struct{ tried, failed atomic.Int64 }

func (t *tally) of(e exchange) exchange {
	return func(c *connection) error {
		if t.tried.Add(1); e(c) != nil {
			t.failed.Add(1)
		}
		return nil
	}
}

// Nobody tells the load balancer of a restart.
func BenchmarkRollingRestart(b *testing.B) {
	const redirectRate, createRate = 5000, 200
	c := startCluster(b, 500)
	resolvers, gateways := balance(b, c.resolver, c.add(b, "resolver")), balance(b, c.api, c.add(b, "api"))
	c.add(b, "projector")
	var redirects, creates tally
	var longest time.Duration
	var done atomic.Bool
	var loads sync.WaitGroup
	stop := func() {
		done.Store(true)
		loads.Wait()
	}
	defer stop()
	visitors := newPaced(b, resolvers, clients, redirectRate, redirects.of(following(c.links, every)))
	writers := newPaced(b, gateways, clients, createRate, creates.of(creating(c.AdminKey)))
	loads.Go(func() {
		for !done.Load() {
			longest = max(longest, quantile(visitors.run(b, time.Second), 1))
		}
	})
	loads.Go(func() {
		for !done.Load() {
			writers.run(b, time.Second)
		}
	})
	for _, n := range c.Nodes {
		restart(b, &n.Process, func() error { return c.Whole(b.Context()) })
	}
	for _, s := range c.Services {
		restart(b, &s.Process, func() error { return s.AwaitReady(withTimeout(b)) })
	}
	stop()
	report(b, "A rolling restart of three nodes and six processes, behind nginx", "No failed redirect", redirects.failed.Load() == 0,
		"%d of %d redirects failed, and the longest took %.0f ms; %d of %d creates failed",
		redirects.failed.Load(), redirects.tried.Load(), milliseconds(longest), creates.failed.Load(), creates.tried.Load())
}

func restart(b *testing.B, p *testbed.Process, back func() error) {
	must(b, p.Restart())
	must(b, testbed.Await(withTimeout(b), back))
	time.Sleep(2 * time.Second) // The load finds it again.
}
