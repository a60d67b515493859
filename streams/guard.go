package streams

import (
	"context"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/eventlog"
)

// appendGuard is the proof that goes with every append, that no fence has followed the
// one under which it was checked. A trimmed subject accepts an expected sequence of
// zero again, so without it a writer that was paused could give a name twice.
//
// In general it is a barrier that opens an atomic batch and expects the fence. On one
// server a batch costs six syncs, so there appends are chained instead: each expects
// the stream to end where the one before left it. So are links on a cluster, while it
// refuses to open another batch.
type appendGuard struct {
	fence eventlog.Fence
	// chained says that no fence but that one lies at or before the sequence end.
	chained bool
	end     uint64
}

// protect puts the guard on a message that follows some others which are under way.
// Fewer than fenceWidth may be: a new fence then moves the end past all that they expect.
func (a *appender) protect(msg *nats.Msg, g appendGuard, ahead int) *nats.Msg {
	condition := nats.Header{
		jetstream.ExpectedLastSeqHeader: {strconv.FormatUint(g.end+uint64(ahead), 10)},
		jetstream.ExpectedStreamHeader:  {a.stream.want.Name},
	}
	if !g.chained {
		condition = a.stream.expectFence(g.fence, 1+a.turn.Add(1)%(fenceWidth-1))
	}
	maps.Copy(msg.Header, condition)
	return msg
}

// chain returns the guard that goes on from this process's last append, or begins anew
// at the stream's end.
func (a *appender) chain(ctx context.Context) (appendGuard, error) {
	if g := a.lastGuard.Load(); g != nil && g.fence == a.stream.heldFence() {
		return *g, nil
	}
	d, err := a.stream.describe(ctx)
	if err != nil {
		return appendGuard{}, err
	}
	// Read after the end, it is the last fence before that or a later one.
	fence, err := a.stream.readFence(ctx)
	end := d.info.State.LastSeq
	if err == nil && !d.single() {
		// That read may be stale, so the chain begins at a barrier which expects the fence.
		end, err = a.stream.publish(ctx, a.protect(a.stream.barrier(), appendGuard{fence: fence}, 0))
	}
	return appendGuard{fence: fence, chained: true, end: end}, err
}

// extendChain notes that an append under a guard was stored at a sequence.
func (a *appender) extendChain(g appendGuard, seq uint64) {
	a.lastGuard.Store(&appendGuard{fence: g.fence, chained: true, end: seq})
}
