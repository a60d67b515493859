package gateway

import (
	"bufio"
	"bytes"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/jetlink/jetlink/internal/jettest"
	"github.com/jetlink/jetlink/internal/logtest"
	"github.com/jetlink/jetlink/internal/natstest"
	"github.com/jetlink/jetlink/streams"
)

func request(t testing.TB, target string) *fasthttp.RequestCtx {
	var ctx fasthttp.RequestCtx
	head := "GET " + target + " HTTP/1.1\r\nHost: short.example\r\nUser-Agent: Mozilla/5.0 (X11; Linux x86_64)\r\nReferer: https://example.org/\r\n\r\n"
	if err := ctx.Request.Header.Read(bufio.NewReader(bytes.NewBufferString(head))); err != nil {
		t.Fatal(err)
	}
	return &ctx
}

func TestUntilThereIsABackend(t *testing.T) {
	g := New(Config{Logger: natstest.Logger(t), Metrics: prometheus.NewRegistry()})
	for target, want := range map[string]int{
		"/-/healthy": 200, "http://short.example/-/healthy?x": 200, "/-/ready": 503, "/Ab91xK2": 503, "/-/console": 503, "/robots.txt": 200,
	} {
		ctx := request(t, target)
		if g.route(ctx); ctx.Response.StatusCode() != want {
			t.Errorf("%s: got %d, want %d", target, ctx.Response.StatusCode(), want)
		}
	}
}

func TestACachedRedirectAllocatesNothing(t *testing.T) {
	log := logtest.New(t, streams.Layout{}, time.Hour)
	made := log.Create(1)[0]
	g := New(Config{Logger: natstest.Logger(t), Metrics: prometheus.NewRegistry()})
	b, err := g.Open(BackendConfig{Store: log.Store, Control: log.Control, Site: log.Site, Resolver: &ResolverConfig{Dir: t.TempDir(), Budget: time.Hour}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	natstest.Run(t, b.Run)
	g.Attach(b)
	natstest.Eventually(t, "the backend is ready", b.Ready)

	ctx := request(t, made.Ref.Key.Path()+"?utm_source=x")
	// The count is rounded down, which leaves out the background's few.
	allocations := testing.AllocsPerRun(200_000, func() {
		ctx.Response.Reset()
		g.route(ctx)
	})
	if location := string(ctx.Response.Header.Peek("Location")); location != made.LongURL {
		t.Errorf("the redirect leads to %q", location)
	}
	// Under the race detector a pool drops a share of what it is given.
	if allocations != 0 && !jettest.Race {
		t.Errorf("a redirect makes %.0f allocations", allocations)
	}
}
