package streams

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/domain/link"
	"github.com/jetlink/jetlink/internal/eventlog"
)

// PurgeBefore removes a link's events before its tombstone, which has the given
// sequence. It never removes a link's last event, so it cannot free a name.
//
// Asked to purge below a sequence, the server would load every block of the log
// from the link's creation to its tombstone, with the stream locked. Asked to keep
// one event, it stops at the last that it removes. It does search that far for a
// link that was purged before, so callers ask HasEventsBefore first.
//
// The price: a replica that replays its Raft log at a start passes over purges
// that keep events, so one that went down before it applied this keeps the link's
// history. docs/maintenance.md tells operators what to do about that.
func (s *Shard) PurgeBefore(ctx context.Context, ref link.Ref, tombstone uint64) error {
	last, err := s.Load(ctx, ref)
	if err != nil {
		return err
	}
	if eventlog.SequenceOf(last.Seq) != tombstone {
		return fmt.Errorf("purge %s: its last event is at %d and not %d: %w", ref, last.Seq, tombstone, ErrConflict)
	}
	d, err := s.stream.known(ctx)
	if err != nil {
		return err
	}
	err = s.stream.guard.Record(ctx, func(add func(uint64) error) error {
		return s.stream.eachEventBefore(ctx, logSubject(ref), tombstone, add)
	})
	if err != nil {
		return err
	}
	s.stream.log.Evict(tombstone)
	ctx, cancel := context.WithTimeout(ctx, 10*requestTimeout)
	defer cancel()
	return translate("purge", s.stream.want.Name, d.handle.Purge(ctx, jetstream.WithPurgeSubject(logSubject(ref)), jetstream.WithPurgeKeep(1)))
}

// HasEventsBefore reports whether a link has more events than its tombstone, which
// has the given sequence. The server answers from memory.
func (s *Shard) HasEventsBefore(ctx context.Context, ref link.Ref, tombstone uint64) (bool, error) {
	state, count, err := s.stream.count(ctx, logSubject(ref))
	if err == nil && state.Last < tombstone {
		err = fmt.Errorf("describe %s: the server that answered has not reached sequence %d", s.stream.want.Name, tombstone)
	}
	return count > 1, err
}

// PurgeBarriers removes the barriers below a sequence that exists. The log's
// last entry therefore always stays, and a reader can reach every head.
func (l Log) PurgeBarriers(ctx context.Context, below uint64) error {
	s := l.stream
	subject := barrierSubject(s.storeID, s.want.Name)
	first, err := s.next(ctx, subject, 0)
	if err != nil || first.Seq == 0 || first.Seq >= below {
		return err
	}
	last, err := s.last(ctx, subject)
	if err != nil || last.Seq == 0 {
		return err
	}
	// A damaged leader may lack earlier barriers, which the other replicas would purge unrecorded.
	if _, _, err := s.count(ctx, subject); err != nil {
		return err
	}
	through := min(last.Seq, below-1)
	err = s.guard.Record(ctx, func(add func(uint64) error) error { return s.eachBarrier(ctx, first.Seq-1, through, add) })
	if err != nil {
		return err
	}
	// The first may have come from an earlier leader than the count. Or a trim overtook the reader,
	// which then skipped to the floor, past barriers that NATS may still hold.
	if again, err := s.next(ctx, subject, 0); err != nil || again.Seq != first.Seq {
		return err
	}
	return s.purge(ctx, subject, through+1)
}

// eachBarrier passes fn the barriers in (after, through], less the fences. It reads the events between
// them too, since only the gaps of the whole log show what a damaged follower leaves out.
func (s *stream) eachBarrier(ctx context.Context, after, through uint64, fn func(seq uint64) error) error {
	return s.log.Read(ctx, after, through, func(entries []Entry) error {
		for _, e := range entries {
			if e.Subject != barrierSubject(s.storeID, s.want.Name) {
				continue
			}
			if err := fn(e.Seq); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachEventBefore passes fn the sequence of every event of a subject but its last.
func (s *stream) eachEventBefore(ctx context.Context, subject string, last uint64, fn func(seq uint64) error) error {
	state, count, err := s.count(ctx, subject)
	if err != nil {
		return err
	}
	// A deposed leader counts too few, and what it left out would be purged unrecorded.
	if state.Last < last {
		return fmt.Errorf("purge %s: the server that answered has not reached sequence %d: %w", subject, last, ErrConflict)
	}
	// One may also answer for an event that has been trimmed, and so was not counted.
	e := Entry{Seq: max(state.First, 1) - 1}
	for ; count > 1; count-- {
		if e, err = s.next(ctx, subject, e.Seq); err != nil {
			return err
		}
		if e.Seq == 0 || e.Seq >= last {
			return fmt.Errorf("purge %s: an event cannot be read, or has just been purged: %w", subject, ErrConflict)
		}
		if err := fn(e.Seq); err != nil {
			return err
		}
	}
	return nil
}
