package streams_test

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/streams"
)

// Sound replicas would also remove, unrecorded, what their leader lacks. That would pass for
// damage even after the leader has been replaced.
func TestNothingIsPurgedOnTheWordOfADamagedLeader(t *testing.T) {
	t.Parallel()
	for name, purge := range map[string]func(shard *streams.Shard, tombstone uint64) error{
		"barriers": func(shard *streams.Shard, tombstone uint64) error {
			return shard.PurgeBarriers(t.Context(), tombstone)
		},
		"a retired link": func(shard *streams.Shard, tombstone uint64) error {
			return shard.PurgeBefore(t.Context(), ref("retired"), tombstone)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, server := t.Context(), natstest.NewServer(t)
			server.NewStore(streams.Layout{})
			store, js := reopen(t, server, ""), must(jetstream.New(server.Connect()))
			shard := store.Shards()[0]
			var last uint64
			for _, event := range []string{"creation", "edit", "tombstone"} {
				must(js.Publish(ctx, "jetlink.barrier.format=2.JETLINK_LOG_0."+store.ID()+".head", nil))
				last = must(shard.Append(ctx, ref("retired"), []byte(event), last))
			}
			log := must(js.Stream(ctx, "JETLINK_LOG_0"))
			succeed(t, log.Purge(ctx, jetstream.WithPurgeSequence(3)))

			if err := purge(shard, last); !errors.Is(err, eventlog.ErrDamaged) {
				t.Errorf("the purge gave %v", err)
			}
			if left := must(log.Info(ctx)).State.Msgs; left != 4 {
				t.Errorf("%d entries are left of 4", left)
			}
		})
	}
}
