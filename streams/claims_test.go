package streams_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/streams"
)

// A replica can come to lead before it has caught up, and then has none of the claims.
func TestANewLeaderOfTheClaimsIsCheckedBeforeItTakesOne(t *testing.T) {
	t.Parallel()
	ctx, nodes := t.Context(), natstest.NewCluster(t)
	store, conn := nodes[0].NewStore(streams.Layout{Replicas: 3}), nodes[0].Connect()
	must(store.Claims().Store(ctx, "key", []byte("first"), 0))
	succeed(t, store.Integrity().Check(ctx))

	claims := must(must(jetstream.New(conn)).Stream(ctx, "JETLINK_CLAIMS"))
	succeed(t, claims.Purge(ctx))
	before := claims.CachedInfo().Cluster.Leader
	natstest.Eventually(t, "another node leads", func() bool {
		info, err := claims.Info(ctx)
		if err == nil && info.Cluster.Leader == before {
			_, _ = conn.Request("$JS.API.STREAM.LEADER.STEPDOWN.JETLINK_CLAIMS", nil, time.Second)
		}
		return err == nil && info.Cluster.Leader != "" && info.Cluster.Leader != before
	})
	natstest.Eventually(t, "the claim is refused", func() bool {
		_, err := store.Claims().Store(ctx, "key", []byte("second"), 0)
		if err == nil {
			t.Fatal("the key was claimed twice")
		}
		return errors.Is(err, eventlog.ErrDamaged)
	})
}
