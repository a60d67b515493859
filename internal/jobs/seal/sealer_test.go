package seal_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/jetlink/jetlink/commands"
	"github.com/jetlink/jetlink/internal/domain/link"
	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/history"
	"github.com/jetlink/jetlink/internal/history/sealed"
	"github.com/jetlink/jetlink/internal/history/storage"
	"github.com/jetlink/jetlink/internal/jobs/seal"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/storetest"
	"github.com/jetlink/jetlink/streams"
)

// keep is below what the flag allows, so that the tests need few events.
const keep = 20

func newFixture(t *testing.T, cfg storetest.Config) (*storetest.Fixture, *seal.Sealer) {
	cfg.History = t.TempDir()
	f := storetest.New(t, cfg)
	storetest.Must(t, sealed.SetLiveEvents(t.Context(), f.Store, keep))
	return f, newSealer(t, f)
}

func newSealer(t *testing.T, f *storetest.Fixture) *seal.Sealer {
	return seal.New(seal.Config{Store: f.Store, Now: f.Now, Logger: natstest.Logger(t)})
}

// settle steps until there is nothing to do, and returns the last step's error.
func settle(t *testing.T, sealer *seal.Sealer) error {
	for {
		if worked, err := sealer.Step(t.Context()); !worked {
			return err
		}
	}
}

func wantLive(t *testing.T, log streams.Log, least, most uint64) {
	t.Helper()
	if live := must(log.Live(t.Context())).Events; live < least || live > most {
		t.Fatalf("NATS holds %d events, want %d to %d", live, least, most)
	}
}

func keyedCreates(n int) []commands.Create {
	requests := make([]commands.Create, n)
	for i := range requests {
		requests[i] = commands.Create{Draft: link.Draft{LongURL: "https://example.com/"}, IdempotencyKey: fmt.Sprint(i)}
	}
	return requests
}

func TestLogsAreTrimmedBackAtTwiceTheirTail(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	log, ctx := f.Store.Shards()[0].Log, t.Context()
	f.Generate(2*keep - 1)
	storetest.Must(t, settle(t, sealer))
	if version := sealed.Of(f.Store).Current().Pointer().Version; version != 0 {
		t.Fatalf("a short log was sealed into version %d", version)
	}
	f.Generate(1)
	storetest.Must(t, settle(t, sealer))
	wantLive(t, log, keep, keep)

	requests := keyedCreates(3 * keep)
	first := f.Commands.CreateAll(ctx, f.Admin, requests)
	// Each sealer is new, as after a crash, and makes one step.
	for worked := true; worked; {
		worked = must(newSealer(t, f).Step(ctx))
	}
	wantLive(t, log, keep, keep)
	wantLive(t, f.Store.Claims().Log(), keep, keep)
	for i, again := range f.Commands.CreateAll(ctx, f.Admin, requests) {
		if again.Err != nil || !again.Replayed || again.Link.Ref != first[i].Link.Ref {
			t.Fatalf("key %d gave %s and then %s, %v", i, first[i].Link.Ref, again.Link.Ref, again.Err)
		}
	}
	wantWholeLog(t, f, 5*keep)
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(sealed.LiveEventsMetric(f.Store))
	if live := must(metrics.Gather())[0].Metric[0].Gauge.GetValue(); live != keep {
		t.Errorf("the metric counts %v events", live)
	}
}

func TestASealerThatWasOvertakenChoosesItsCutAnew(t *testing.T) {
	t.Parallel()
	f, first := newFixture(t, storetest.Config{})
	second, log := newSealer(t, f), f.Store.Shards()[0].Log
	// Each seals up to a cut of its own, and the first trims.
	f.Generate(2 * keep)
	must(first.Step(t.Context()))
	f.Generate(1)
	must(second.Step(t.Context()))
	storetest.Must(t, settle(t, first))
	wantLive(t, log, keep+1, keep+1)

	f.Generate(keep)
	for before := must(log.Live(t.Context())).First; must(log.Live(t.Context())).First == before; {
		if !must(second.Step(t.Context())) {
			t.Fatal("the sealer finds nothing to do")
		}
	}
	wantLive(t, log, keep, keep)
}

func TestRacingSealersAndWritersLoseNothing(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{Layout: streams.Layout{Shards: 2}})
	other := storetest.Open(t, storetest.Config{Server: f.Server, History: f.History})
	const rounds, names = 8, 30
	var writing, sealing sync.WaitGroup
	var mu sync.Mutex
	made := 0
	for _, process := range []*storetest.Fixture{f, other} {
		writing.Go(func() {
			for round := range rounds {
				requests := make([]commands.Create, names)
				for i := range requests {
					requests[i].Draft = alias(fmt.Sprint("name-", round, "-", i))
				}
				for _, outcome := range process.Commands.CreateAll(t.Context(), f.Admin, requests) {
					if outcome.Err == nil {
						mu.Lock()
						made++
						mu.Unlock()
					}
				}
				for _, racer := range []*storetest.Fixture{f, other} {
					sealing.Go(func() { _ = settle(t, newSealer(t, racer)) }) // A loser may get any error.
				}
			}
		})
	}
	writing.Wait()
	sealing.Wait()
	storetest.Must(t, settle(t, sealer))
	if made != rounds*names {
		t.Errorf("%d creates of %d names succeeded", made, rounds*names)
	}
	for _, shard := range f.Store.Shards() {
		wantLive(t, shard.Log, keep, 2*keep-1)
	}
	wantWholeLog(t, f, rounds*names)
	storetest.Must(t, sealed.Of(f.Store).Current().Check(t.Context()))
}

func TestWhatHoldsATrimUp(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	log, ctx := f.Store.Shards()[0].Log, t.Context()
	js := must(jetstream.New(f.Server.Connect()))
	durable := must(js.CreateConsumer(ctx, "JETLINK_LOG_0", jetstream.ConsumerConfig{Durable: "audit", FilterSubject: "jetlink.log.>"}))
	must(js.CreateConsumer(ctx, "JETLINK_LOG_0", jetstream.ConsumerConfig{Durable: "idle", FilterSubject: "jetlink.log.*.other.>"}))
	next := uint64(1)
	acknowledge := func(n int) {
		for range n {
			msg := must(durable.Next(jetstream.FetchMaxWait(natstest.Timeout)))
			if seq := must(msg.Metadata()).Sequence.Stream; seq != next {
				t.Fatalf("the consumer got event %d in place of %d", seq, next)
			}
			next++
			storetest.Must(t, msg.DoubleAck(ctx))
		}
	}
	f.Generate(5 * keep)
	storetest.Must(t, settle(t, sealer))
	wantLive(t, log, 5*keep, 5*keep)
	if s := must(sealed.ReadStatus(ctx, f.Store)).Shards[0]; s.Sealed != 4*keep || len(s.HeldBy) != 1 || s.HeldBy[0] != (eventlog.Holder{Name: "audit", Pending: 5 * keep}) {
		t.Fatalf("the status is %+v", s)
	}
	acknowledge(3 * keep)
	storetest.Must(t, settle(t, sealer))
	wantLive(t, log, 2*keep, 2*keep)
	acknowledge(2 * keep)

	without := must(streams.Open(ctx, f.Server.Connect()))
	without.AnnounceNoHistory()
	following := must(without.Control().Tail(ctx, 0))
	if err := settle(t, sealer); err == nil || !strings.Contains(err.Error(), "without --history") {
		t.Fatalf("beside a process without a history, the sealer said %v", err)
	}
	wantLive(t, log, 2*keep, 2*keep)
	following.Close()
	natstest.Eventually(t, "the sealer goes on", func() bool { return settle(t, sealer) == nil })
	wantLive(t, log, keep, keep)
}

func TestNothingIsSealedAcrossAGap(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	ctx := t.Context()
	lost := must(f.Store.Shards()[0].Load(ctx, f.Generate(3 * keep)[5].Ref))
	log := must(must(jetstream.New(f.Server.Connect())).Stream(ctx, "JETLINK_LOG_0"))
	storetest.Must(t, log.Purge(ctx, jetstream.WithPurgeSubject(lost.Subject)))
	if err := settle(t, sealer); !errors.Is(err, eventlog.ErrDamaged) {
		t.Errorf("the sealer said %v", err)
	}
	if floor := f.Store.History().Floor(0); floor != 0 {
		t.Errorf("it sealed through sequence %d", floor)
	}
}

func TestARetiredDestinationLeavesTheFilesOfAQuietStore(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	ctx := t.Context()
	l := f.Create(link.Draft{LongURL: "https://example.com/private", Expiry: link.Expiry{Kind: link.ExpiryAfter, Seconds: 60}})
	f.Seal()
	before := must(filepath.Glob(filepath.Join(f.History, "*.[eb]*")))
	f.Advance(2 * time.Minute)
	must(f.Commands.Retire(ctx, l.Ref, 0))
	f.Advance(10 * time.Minute)
	storetest.Must(t, settle(t, sealer))
	stats := sealed.Of(f.Store).Current().Stats()
	if len(before) != 2 || stats.Events != 1 || !stats.UnerasedSince.IsZero() {
		t.Errorf("the history had %v, and has %+v", before, stats)
	}
	for _, path := range before {
		if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s is still there: %v", path, err)
		}
	}
	wantLive(t, f.Store.Shards()[0].Log, 1, 1)
}

func TestAStoreKeepsToItsHistory(t *testing.T) {
	t.Parallel()
	f, _ := newFixture(t, storetest.Config{})
	ctx := t.Context()
	f.Generate(1)
	f.Seal()
	elsewhere, _ := newFixture(t, storetest.Config{})
	for _, dir := range []string{t.TempDir(), elsewhere.History} {
		cfg := sealed.Config{Store: f.Store, History: history.Config{Storage: storage.Folder(dir)}, RemakeIfEmpty: true}
		if _, err := sealed.Open(ctx, cfg); !errors.Is(err, history.ErrForeign) {
			t.Errorf("another history gave %v", err)
		}
	}

	// With its pointer lost, the history looks empty. Nothing may be built on that.
	storetest.Must(t, f.Store.State().Delete(ctx, "history", must(f.Store.State().Load(ctx, "history")).Seq))
	restarted := storetest.Open(t, storetest.Config{Server: f.Server, History: f.History})
	if err := settle(t, newSealer(t, restarted)); err == nil || !strings.Contains(err.Error(), "lacks events that were trimmed") {
		t.Errorf("the sealer said %v", err)
	}
}
