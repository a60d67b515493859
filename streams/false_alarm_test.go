package streams_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/ulid/v2"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/eventlog/integrity"
	"github.com/jetlink/jetlink/internal/testkit/damagetest"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/streams"
)

// A clock that steps back makes the claims that have aged out as young again.
func TestClaimsThatHaveAgedOutAreNotMissedUnderALongerLife(t *testing.T) {
	t.Parallel()
	ctx, node := t.Context(), natstest.NewServer(t)
	store := node.NewStore(streams.Layout{ClaimLife: 3 * time.Second})
	must(store.Claims().Store(ctx, "key", []byte("claim"), 0))
	reopen(t, node, "")
	natstest.Eventually(t, "the claim has aged out", func() bool { return must(store.Claims().Load(ctx, "key")).Seq == 0 })
	reopen(t, node, "")
	must(streams.Create(ctx, node.Connect(), streams.Layout{ClaimLife: time.Hour}))
	succeed(t, reopen(t, node, "").Integrity().Err())
}

func TestClaimsThatAgeOutUnderAShorterLifeAreNotMissed(t *testing.T) {
	t.Parallel()
	ctx, node := t.Context(), natstest.NewServer(t)
	store := node.NewStore(streams.Layout{})
	must(store.Claims().Store(ctx, "key", []byte("claim"), 0))
	succeed(t, store.Integrity().Check(ctx))
	must(streams.Create(ctx, node.Connect(), streams.Layout{ClaimLife: time.Second}))
	claims := must(must(jetstream.New(node.Connect())).Stream(ctx, claimsStream))
	natstest.Eventually(t, "the claim has aged out", func() bool { return must(claims.Info(ctx)).State.Msgs == 0 })
	succeed(t, store.Integrity().Check(ctx))
}

func TestARepairFollowsOneMadeUnderALaterClock(t *testing.T) {
	t.Parallel()
	ctx, node := t.Context(), natstest.NewServer(t)
	store := node.NewStore(streams.Layout{})
	earlier := ulid.MustNewDefault(time.Now().Add(time.Hour)).String()
	revision := must(store.State().Load(ctx, integrity.FileName)).Seq
	must(store.State().Store(ctx, integrity.FileName, fmt.Appendf(nil, `{"store":%q,"repair":%q}`, store.ID(), earlier), revision))
	succeed(t, reopen(t, node, "").Integrity().Accept(ctx, nil))
	if got := reopen(t, node, "").Integrity().LastRepair(); got <= earlier {
		t.Errorf("the last repair is %s, which does not follow %s", got, earlier)
	}
}

// The node that first led a stream answers for it while it rejoins with an empty disk. A
// store whose gaps are not adopted yet then looked like one that has none.
func TestANodeWithAnEmptyDiskIsNotBelieved(t *testing.T) {
	t.Parallel()
	ctx, nodes := t.Context(), natstest.NewCluster(t)
	store := nodes[0].NewStore(streams.Layout{Replicas: 3})
	first := appendNamed(t, store, "retired", "kept")
	last := must(store.Shards()[0].Append(ctx, ref("kept"), []byte("tombstone"), first))
	purgeUnrecorded(t, nodes[0], "kept", 1)

	leader := must(must(jetstream.New(nodes[0].Connect())).Stream(ctx, "JETLINK_LOG_0")).CachedInfo().Cluster.Leader
	i := slices.Index([]string{"node0", "node1", "node2"}, leader)
	emptied, conn := nodes[i], nodes[(i+1)%len(nodes)].Connect()
	store = must(streams.Open(ctx, conn))
	emptied.Stop()
	emptied.Configure(func(o *server.Options) { succeed(t, os.RemoveAll(filepath.Join(o.StoreDir, "jetstream"))) })
	natstest.Eventually(t, "the others lead", func() bool { return store.Integrity().Check(ctx) == nil })

	emptied.Start()
	beside := emptied.Connect()
	js := must(jetstream.New(beside))
	var asking sync.WaitGroup
	defer asking.Wait()
	rejoining, rejoined := context.WithCancel(ctx)
	defer rejoined()
	for range 4 {
		asking.Go(func() {
			for rejoining.Err() == nil {
				if end, err := store.Shards()[0].End(rejoining); err == nil && end < last {
					t.Errorf("the log ends at %d, before %d", end, last)
					return
				}
				if err := store.Integrity().Check(rejoining); errors.Is(err, eventlog.ErrDamaged) {
					t.Error(err)
					return
				}
			}
		})
	}
	natstest.Eventually(t, "the node has caught up", func() bool {
		wait, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		log, err := js.Stream(wait, "JETLINK_LOG_0")
		return err == nil && slices.ContainsFunc(log.CachedInfo().Cluster.Replicas, func(peer *jetstream.PeerInfo) bool {
			return peer.Name == leader && peer.Current && log.CachedInfo().State.LastSeq >= last
		})
	})
	natstest.Eventually(t, "the store is found whole", func() bool { return store.Integrity().Check(ctx) == nil })
}

func TestAnEmbeddedStoreAdoptsOnlyTheGapsThatItsTombstonesExplain(t *testing.T) {
	t.Parallel()
	for _, lost := range []bool{false, true} {
		ctx, node := t.Context(), natstest.NewServer(t)
		store := newFormat1Store(t, node, streams.Layout{})()
		appendNamed(t, store, "a", "b")
		tombstone := []byte(`{"type":"jetlink.link.retired","data":{"link":{"version":2}}}`)
		must(store.Shards()[0].Append(ctx, ref("retired"), tombstone, appendNamed(t, store, "retired")))
		purgeUnrecorded(t, node, "retired", 1)
		if lost {
			purgeUnrecorded(t, node, "b", 0)
		}
		succeed(t, store.Upgrade(ctx, 0))
		for start := range 2 {
			guard := must(streams.Open(ctx, node.Connect())).Integrity()
			succeed(t, guard.Open(ctx, integrity.Options{Writer: true, Embedded: true}))
			if errors.Is(guard.Err(), eventlog.ErrDamaged) != lost {
				t.Errorf("with a link lost: %t, start %d gave %v", lost, start, guard.Err())
			}
		}
	}
}

func TestABarrierThatAFollowerLacksIsRecordedBeforeItsPurge(t *testing.T) {
	t.Parallel()
	ctx, nodes := t.Context(), natstest.NewCluster(t)
	nodes[0].NewStore(streams.Layout{Replicas: 3})
	leader := must(must(jetstream.New(nodes[0].Connect())).Stream(ctx, "JETLINK_LOG_0")).CachedInfo().Cluster.Leader
	i := slices.Index([]string{"node0", "node1", "node2"}, leader)
	sound, follower := nodes[i], nodes[(i+1)%len(nodes)]
	store, js := reopen(t, sound, ""), must(jetstream.New(sound.Connect()))
	shard := store.Shards()[0]

	// NATS picks a replica for each consumer at random, so one purge would prove little.
	var heads []uint64
	for range 12 {
		must(js.Publish(ctx, "jetlink.barrier.format=2.JETLINK_LOG_0."+store.ID()+".head", []byte("to be damaged")))
		must(shard.Head(ctx))
		heads = append(heads, must(shard.Head(ctx)))
	}
	block := filepath.Join(follower.StreamDir("JETLINK_LOG_0"), "msgs", "1.blk")
	natstest.Eventually(t, "the follower has the barriers", func() bool {
		content, _ := os.ReadFile(block)
		return bytes.Count(content, []byte("to be damaged")) == len(heads)
	})
	follower.Stop()
	succeed(t, damagetest.FlipIn(block, "to be damaged"))
	follower.Start()
	natstest.Eventually(t, "the follower is back", func() bool {
		log, err := js.Stream(ctx, "JETLINK_LOG_0")
		isAway := func(peer *jetstream.PeerInfo) bool { return peer.Offline || !peer.Current }
		return err == nil && !slices.ContainsFunc(log.CachedInfo().Cluster.Replicas, isAway) && store.Integrity().Check(ctx) == nil
	})

	for _, head := range heads {
		natstest.Eventually(t, "a purge succeeds", func() bool { return shard.PurgeBarriers(ctx, head) == nil })
	}
	succeed(t, store.Integrity().Check(ctx))
}

func TestATrimIsNoLossToAProcessThatSawTheLogBeginLater(t *testing.T) {
	t.Parallel()
	ctx, node, whole := t.Context(), natstest.NewServer(t), t.TempDir()
	appendNamed(t, node.NewStore(streams.Layout{}), "a", "b", "c", "d", "e", "f")
	reopen(t, node, "")
	resolver := must(streams.Open(ctx, node.Connect())).Integrity()
	succeed(t, resolver.Open(ctx, integrity.Options{Logger: natstest.Logger(t)}))
	copyWhileStopped := func(to, from string) {
		node.Stop()
		succeed(t, damagetest.PutBack(to, from))
		node.Start()
	}

	copyWhileStopped(whole, node.StreamDir("JETLINK_LOG_0"))
	log := must(must(jetstream.New(node.Connect())).Stream(ctx, "JETLINK_LOG_0"))
	succeed(t, log.Purge(ctx, jetstream.WithPurgeSequence(6)))
	natstest.Eventually(t, "the loss is noticed", func() bool { return errors.Is(resolver.Check(ctx), eventlog.ErrDamaged) })
	copyWhileStopped(node.StreamDir("JETLINK_LOG_0"), whole)
	natstest.Eventually(t, "the log is whole again", func() bool { return resolver.Check(ctx) == nil })

	succeed(t, reopen(t, node, "").Shards()[0].Trim(ctx, 3, 1))
	succeed(t, resolver.Check(ctx))
}
