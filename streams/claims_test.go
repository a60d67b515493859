package streams_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/streams"
)

const (
	claimsStream  = "JETLINK_CLAIMS"
	claimsBarrier = "jetlink.barrier." + claimsStream + "."
)

// claimsLeader returns the node that leads the claims, once there is one.
func claimsLeader(t *testing.T, conn *nats.Conn) (leader string) {
	natstest.Eventually(t, "the claims have a leader", func() bool {
		// A request that meets an election gets no answer.
		ctx, cancel := context.WithTimeout(t.Context(), 250*time.Millisecond)
		defer cancel()
		if claims, err := must(jetstream.New(conn)).Stream(ctx, claimsStream); err == nil {
			leader = claims.CachedInfo().Cluster.Leader
		}
		return leader != ""
	})
	return leader
}

func loseClaims(t *testing.T, conn *nats.Conn, which ...jetstream.StreamPurgeOpt) {
	succeed(t, must(must(jetstream.New(conn)).Stream(t.Context(), claimsStream)).Purge(t.Context(), which...))
}

// electWithoutClaims stands in for a damaged replica that comes to lead.
func electWithoutClaims(t *testing.T, conn *nats.Conn, which ...jetstream.StreamPurgeOpt) {
	before := claimsLeader(t, conn)
	loseClaims(t, conn, which...)
	natstest.Eventually(t, "another node leads", func() bool {
		if claimsLeader(t, conn) != before {
			return true
		}
		_, _ = conn.Request("$JS.API.STREAM.LEADER.STEPDOWN."+claimsStream, nil, time.Second)
		return false
	})
}

func TestANewLeaderOfTheClaimsIsCheckedBeforeItTakesOne(t *testing.T) {
	t.Parallel()
	for lost, past := range map[string]uint64{"the oldest": 1, "all": 1000} {
		t.Run(lost, func(t *testing.T) {
			t.Parallel()
			ctx, nodes := t.Context(), natstest.NewCluster(t)
			store := nodes[0].NewStore(streams.Layout{Replicas: 3})
			oldest := must(store.Claims().Store(ctx, "key", []byte("first"), 0))
			must(store.Claims().Store(ctx, "other key", []byte("first"), 0))
			succeed(t, store.Integrity().Check(ctx))

			electWithoutClaims(t, nodes[0].Connect(), jetstream.WithPurgeSequence(oldest+past))
			natstest.Eventually(t, "the claim is refused", func() bool {
				_, err := store.Claims().Store(ctx, "key", []byte("second"), 0)
				if err == nil {
					t.Fatal("the key was claimed twice")
				}
				return errors.Is(err, eventlog.ErrDamaged)
			})
		})
	}
}

func TestALossOfTheOldestClaimsIsFoundByANewProcessAndAccepted(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), natstest.NewServer(t)
	claims := server.NewStore(streams.Layout{}).Claims()
	oldest := must(claims.Store(ctx, "lost", []byte("claim"), 0))
	must(claims.Store(ctx, "kept", []byte("claim"), 0))
	reopen(t, server, "")
	loseClaims(t, server.Connect(), jetstream.WithPurgeSequence(oldest+1))

	store := reopen(t, server, "")
	if _, err := store.Claims().Store(ctx, "lost", []byte("again"), 0); !errors.Is(err, eventlog.ErrDamaged) {
		t.Fatalf("a second claim of the key gave %v", err)
	}
	if losses := must(store.Integrity().Survey(ctx, nil)); len(losses) != 1 || losses[0].Stream != claimsStream || losses[0].Count != oldest {
		t.Fatalf("the survey found %+v", losses)
	}
	succeed(t, store.Integrity().Accept(ctx, nil))
	must(reopen(t, server, "").Claims().Store(ctx, "lost", []byte("again"), 0))
}

func TestAClaimThatIsHeldAcrossAnElectionIsNotStoredUnchecked(t *testing.T) {
	t.Parallel()
	ctx, nodes := t.Context(), natstest.NewCluster(t)
	nodes[0].NewStore(streams.Layout{Replicas: 3})
	conn, slow := nodes[0].Connect(), nodes[0].ConnectLossy()

	// An election that outlasts the held request proves nothing, so another process tries again.
	round := 0
	natstest.Eventually(t, "the held claim is refused", func() bool {
		round++
		store, key := must(streams.Open(ctx, slow.Conn)), fmt.Sprint("key", round)
		if _, err := store.Claims().Store(ctx, key, []byte("first"), 0); err != nil || store.Integrity().Check(ctx) != nil {
			return false
		}
		held, resume := slow.Hold(claimsBarrier)
		defer resume()
		outcome := make(chan error, 1)
		go func() {
			_, err := store.Claims().Store(ctx, key, []byte("second"), 0)
			outcome <- err
		}()
		select {
		case <-held:
		case err := <-outcome:
			t.Fatalf("the claim gave %v before it opened a batch", err)
		}
		electWithoutClaims(t, conn)
		resume()

		err := <-outcome
		if err == nil {
			t.Fatal("the key was claimed twice")
		}
		return errors.Is(err, eventlog.ErrDamaged)
	})
}

// Outside a batch, a leader that was elected after the check could store it.
func TestAClusterTakesAClaimOnlyInABatch(t *testing.T) {
	t.Parallel()
	ctx, nodes := t.Context(), natstest.NewCluster(t)
	store, conn := nodes[0].NewStore(streams.Layout{Replicas: 3}), nodes[0].Connect()
	must(store.Claims().Store(ctx, "first", []byte("claim"), 0))
	send := func(header nats.Header) {
		must(conn.RequestMsg(&nats.Msg{Subject: claimsBarrier + store.ID() + ".head", Header: header}, natstest.Timeout))
	}

	for i := range 50 {
		send(nats.Header{"Nats-Batch-Id": {fmt.Sprint(i)}, "Nats-Batch-Sequence": {"1"}})
	}
	if _, err := store.Claims().Store(ctx, "second", []byte("claim"), 0); err == nil || errors.Is(err, streams.ErrConflict) {
		t.Fatalf("with every batch held open by others, a claim gave %v", err)
	}
	send(nats.Header{"Nats-Batch-Id": {"0"}, "Nats-Batch-Sequence": {"2"}, "Nats-Batch-Commit": {"1"}})
	must(store.Claims().Store(ctx, "second", []byte("claim"), 0))
}
