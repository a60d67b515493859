package seal_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/history/sealed"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/sealtest"
	"github.com/jetlink/jetlink/internal/testkit/storetest"
	"github.com/jetlink/jetlink/streams"
)

// lossyShard returns the first shard as another process sees it. Nothing else uses its connection.
func lossyShard(t *testing.T, f *storetest.Fixture) (*streams.Shard, *natstest.Lossy) {
	conn := f.Server.ConnectLossy()
	store := must(streams.Open(t.Context(), conn.Conn))
	sealtest.Attach(t, store, f.History)
	return store.Shards()[0], conn
}

// holdSecond lets one request with a prefix pass, and holds the next.
func holdSecond(conn *natstest.Lossy, prefix string) (held <-chan struct{}, resume func()) {
	_, pass := conn.Hold(prefix)
	pass()
	return conn.Hold(prefix)
}

// stopBetweenPurges seals through a floor, and has a trim stand still after its first purge.
func stopBetweenPurges(t *testing.T, f *storetest.Fixture, floor uint64) {
	view := sealed.Of(f.Store)
	storetest.Must(t, view.Seal(t.Context(), 0, floor))
	shard, conn := lossyShard(t, f)
	held, resume := holdSecond(conn, "$JS.API.STREAM.PURGE.")
	var trimming sync.WaitGroup
	trimming.Go(func() { _ = shard.Trim(context.WithoutCancel(t.Context()), floor, view.Current().Pointer().Version) })
	t.Cleanup(trimming.Wait)
	t.Cleanup(resume)
	<-held
}

func TestATrimThatStoppedHalfWayIsFinishedOnAQuietStore(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	log := f.Store.Shards()[0].Log
	f.Generate(2 * keep)
	stopBetweenPurges(t, f, must(log.Live(t.Context())).Last-keep)
	// The other sealer may still be at work.
	storetest.Must(t, settle(t, sealer))
	wantLive(t, log, keep+1, 2*keep-1)

	f.Advance(time.Minute)
	storetest.Must(t, settle(t, sealer))
	wantLive(t, log, keep, keep)
	wantWholeLog(t, f, 2*keep)
}

func TestAPurgeOfBarriersThatATrimOvertakesIsNoDamage(t *testing.T) {
	t.Parallel()
	f, _ := newFixture(t, storetest.Config{})
	ctx, js := t.Context(), must(jetstream.New(f.Server.Connect()))
	var end uint64
	for range keep {
		f.Generate(1)
		end = must(js.Publish(ctx, "jetlink.barrier.format=2.JETLINK_LOG_0."+f.Store.ID()+".head", nil)).Sequence
	}
	shard, conn := lossyShard(t, f)
	storetest.Must(t, shard.PurgeBarriers(ctx, 0)) // It learns of the stream.
	held, resume := holdSecond(conn, "$JS.API.STREAM.MSG.GET.")
	defer resume()
	purged := make(chan error, 1)
	go func() { purged <- shard.PurgeBarriers(ctx, end) }()
	<-held
	stopBetweenPurges(t, f, end)
	resume()
	storetest.Must(t, <-purged)
	storetest.Must(t, f.Store.Integrity().Check(ctx))

	storetest.Must(t, shard.PurgeBarriers(ctx, end))
	storetest.Must(t, f.Store.Integrity().Check(ctx))
	wantWholeLog(t, f, keep)
}
