package streams_test

import (
	"errors"
	"strings"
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
		"whether one is due": func(shard *streams.Shard, tombstone uint64) error {
			_, err := shard.HasEventsBefore(t.Context(), ref("retired"), tombstone)
			return err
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

func TestThePurgeOfAFormat1ControlLogsBarriersRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	ctx, node := t.Context(), natstest.NewCluster(t)[0]
	store := newFormat1Store(t, node, streams.Layout{Replicas: 3})()
	control := store.Control()
	var last uint64
	for range 5 {
		last = must(control.Append(ctx, []byte("event"), last))
		must(control.Head(ctx))
	}
	succeed(t, store.Integrity().Check(ctx))
	succeed(t, control.PurgeBarriers(ctx, must(control.Head(ctx))))
	log := must(must(jetstream.New(node.Connect())).Stream(ctx, "JETLINK_CONTROL"))
	if left := log.CachedInfo().State.Msgs; left != 6 {
		t.Errorf("%d entries are left, want the five events and the last barrier", left)
	}
}

// Sound replicas would lose their page to the new one, and the earlier purges pass for damage.
func TestALedgerPageThatTheLeaderLacksIsNotBegunAnew(t *testing.T) {
	t.Parallel()
	const page = "jetlink.state.absent.JETLINK_LOG_0.0"
	ctx, server := t.Context(), natstest.NewServer(t)
	server.NewStore(streams.Layout{})
	store := reopen(t, server, "")
	shard := store.Shards()[0]
	retire := func(name string) error {
		tombstone := must(shard.Append(ctx, ref(name), []byte("tombstone"), appendNamed(t, store, name)))
		return shard.PurgeBefore(ctx, ref(name), tombstone)
	}
	succeed(t, retire("first"))
	succeed(t, store.Integrity().Check(ctx))

	state := must(must(jetstream.New(server.Connect())).Stream(ctx, "JETLINK_STATE"))
	must(state.GetLastMsgForSubject(ctx, page))
	succeed(t, state.Purge(ctx, jetstream.WithPurgeSubject(page)))
	if err := retire("second"); err == nil || !strings.Contains(err.Error(), "lacks some of its marks") {
		t.Errorf("the purge gave %v", err)
	}
	if _, err := state.GetLastMsgForSubject(ctx, page); !errors.Is(err, jetstream.ErrMsgNotFound) {
		t.Errorf("reading the page gave %v", err)
	}
}
