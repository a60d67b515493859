package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/streams/event"
)

// checksInTurn is how many writes one goroutine looks up in the history.
const checksInTurn = 64

// errFenced refuses a write that was checked under an earlier fence.
var errFenced = fmt.Errorf("the log was trimmed meanwhile: %w", ErrConflict)

// write is a conditional append to a stream that may be trimmed.
type write struct {
	subject string
	data    []byte
	// expected is the subject's last revision, be that in NATS or in the history.
	expected uint64
	// shard is nil for a claim.
	shard     *Shard
	partition int
	// lastSealed returns the subject's last revision in the history.
	lastSealed func(context.Context) (uint64, error)
	// confirms is set if only the condition matters, and a barrier is stored.
	confirms bool

	seq uint64
	err error
}

func (a *appender) append(ctx context.Context, w *write) (uint64, error) {
	a.appendAll(ctx, []*write{w})
	return w.seq, w.err
}

// appendAll gives each write its outcome. NATS decides for what follows a fence, and the
// history for the rest. The guard then proves that this fence was still the last.
func (a *appender) appendAll(ctx context.Context, writes []*write) {
	for len(writes) > 0 {
		fence, err := a.stream.knownFence(ctx)
		if err == nil {
			err = a.send(ctx, writes, a.stream.routes.ahead(fence))
		}
		if err != nil {
			for _, w := range writes {
				w.err = err
			}
			return
		}
		writes = a.outdated(ctx, writes, fence)
	}
}

// outdated returns the writes that were refused under a fence which is not the last.
func (a *appender) outdated(ctx context.Context, writes []*write, fence eventlog.Fence) []*write {
	replaced := false
	if slices.ContainsFunc(writes, func(w *write) bool { return errors.Is(w.err, ErrMoving) }) {
		last, err := a.stream.readFence(ctx)
		replaced = err == nil && last.Seq != fence.Seq
	}
	return slices.DeleteFunc(slices.Clone(writes), func(w *write) bool {
		return !errors.Is(w.err, errFenced) && (!replaced || !errors.Is(w.err, ErrMoving))
	})
}

// baseUnder returns what the subject's revisions exceed their sequences by. It returns
// ErrMoving if a fence does not let the write in.
func (w *write) baseUnder(fence eventlog.Fence) (uint64, error) {
	if w.shard == nil {
		return 0, nil
	}
	routing := w.shard.stream.routes.under(fence)
	// A revision from after a further move shows that the fence is an old one.
	later := w.expected-eventlog.SequenceOf(w.expected) > routing.Base(w.partition)
	if later || !w.confirms && routing.Closed(w.partition) {
		return 0, translate("append to", w.shard.stream.want.Name, ErrMoving)
	}
	return w.shard.baseUnder(routing, w.partition)
}

// send returns an error if none of the writes was sent.
func (a *appender) send(ctx context.Context, writes []*write, fence eventlog.Fence) error {
	if _, err := a.stream.known(ctx); err != nil {
		return err
	}
	if !writes[0].confirms {
		if err := a.stream.guard.Writable(ctx); err != nil {
			return err
		}
	}
	if err := a.stream.history().Reach(ctx, fence.Version); err != nil {
		return err
	}
	pending := a.checkAll(ctx, writes, fence)
	if err := a.enqueue(ctx, slices.DeleteFunc(slices.Clone(pending), func(p *pendingAppend) bool { return p == nil })); err != nil {
		return err
	}
	for i, p := range pending {
		if p != nil {
			writes[i].seq, writes[i].err = a.await(ctx, p)
		}
	}
	return nil
}

// checkAll returns what to send for each write, or nil for one that has its error.
func (a *appender) checkAll(ctx context.Context, writes []*write, fence eventlog.Fence) []*pendingAppend {
	pending := make([]*pendingAppend, len(writes))
	checkFrom := func(first int) {
		for i := first; i < min(first+checksInTurn, len(writes)); i++ {
			w := writes[i]
			var live uint64
			if live, w.err = a.liveSeq(ctx, w, fence); w.err == nil {
				pending[i] = &pendingAppend{write: w, live: live, fence: fence.Seq, routing: fence.Routing, abandoned: ctx.Done(), done: make(chan struct{})}
			}
		}
	}
	var checks errgroup.Group
	for first := checksInTurn; first < len(writes); first += checksInTurn {
		checks.Go(func() error { checkFrom(first); return nil })
	}
	checkFrom(0)
	_ = checks.Wait()
	return pending
}

// liveSeq holds a write to the history, and returns the sequence that NATS must have
// for its subject. That is zero if the expected entry has been trimmed.
func (a *appender) liveSeq(ctx context.Context, w *write, fence eventlog.Fence) (uint64, error) {
	base, err := w.baseUnder(fence)
	if err != nil {
		return 0, err
	}
	// A new claim is always held to the history, as in loadSealed.
	newClaim := w.shard == nil && w.expected == 0
	if !newClaim && w.expected >= base && w.expected&sealedRevision == 0 && !isBelow(w.expected-base, fence) {
		return w.expected - base, nil
	}
	sealed, err := w.lastSealed(ctx)
	switch {
	case err != nil:
		return 0, err
	case sealed&sealedRevision != 0 && w.expected != 0 && w.expected&sealedRevision == 0:
		return w.expected, nil // A sealed claim has no sequence to compare with.
	case sealed != w.expected:
		return 0, translate("append to", a.stream.want.Name, ErrConflict)
	case !w.isLive(base):
		return 0, nil
	}
	// The purge comes some time after its fence.
	_, n, err := a.stream.count(ctx, w.subject)
	if n == 0 {
		return 0, err
	}
	return w.expected - base, err
}

// isLive reports whether the expected entry was stored in this stream, and has a sequence.
func (w *write) isLive(base uint64) bool { return w.expected > base && w.expected&sealedRevision == 0 }

// message returns a fresh message, because publishing adds headers to one.
func (a *appender) message(p *pendingAppend) *nats.Msg {
	if !p.confirms {
		msg := conditional(p.subject, p.data, p.live)
		if p.routing != nil && p.routing.MovedLast(p.partition) {
			msg.Header.Set(event.AfterHeader, strings.Trim(fmt.Sprint(p.routing.LastMove().Cuts), "[]"))
		}
		return msg
	}
	barrier := a.stream.barrier()
	barrier = conditional(barrier.Subject, barrier.Data, p.live)
	barrier.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, p.subject)
	return barrier
}

// confirm returns ErrConflict unless the revision that a write expects is the last.
func (a *appender) confirm(ctx context.Context, w *write) error {
	d, err := a.stream.known(ctx)
	if err != nil || d.single() {
		return err
	}
	w.confirms = true
	fence := a.stream.heldFence()
	if base, err := w.baseUnder(fence); err == nil && w.isLive(base) && w.expected-base > fence.Floor {
		return a.stream.confirm(ctx, w.subject, w.expected-base) // No trim can make this one true.
	}
	_, err = a.append(ctx, w)
	return err
}
