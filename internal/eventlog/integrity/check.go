package integrity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// agingSlack allows for the clocks of the servers that age entries out.
const agingSlack = time.Minute

// checkOnce checks a log that has never been checked.
func (l *Log) checkOnce(ctx context.Context) error {
	if l.checked.Load() {
		return nil
	}
	return l.checkNow(ctx)
}

// CheckLeader returns nil if the log's present leader may be believed. It checks one that
// is new, and does not leave that to the next round of checks.
func (l *Log) CheckLeader(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	state, err := l.stream.State(ctx)
	if err == nil && state.Server != l.checkedState().Server {
		err = l.checkNow(ctx)
	}
	return cmp.Or(l.Err(), err)
}

func (l *Log) checkNow(ctx context.Context) error {
	shared, _, err := l.guard.loadShared(ctx)
	if err != nil {
		return err
	}
	return l.check(ctx, shared.Logs[l.name])
}

// check holds the log to this process's note and to the store's, and then brings the
// former up to date. An error means that it could not tell.
func (l *Log) check(ctx context.Context, shared note) error {
	select {
	case l.checking <- struct{}{}:
		defer func() { <-l.checking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	acked := l.ackedEvent.Load()
	state, err := l.stream.State(ctx)
	if err != nil {
		return err
	}
	floor, err := l.floorOf(ctx, state)
	if err != nil {
		return err
	}
	if err := l.takeNote(ctx, state, shared); err != nil {
		return err
	}
	own := l.currentNote()
	err = errors.Join(
		l.checkLostEnd(ctx, state, own.with(shared)),
		l.checkLostEntry(ctx, state, own.Missing, shared.Missing),
		l.checkEnd(ctx, state, own.End),
		l.CheckCount(ctx, state),
	)
	if shared.End != own.End {
		err = errors.Join(err, l.checkEnd(ctx, state, shared.End))
	}
	if err != nil && l.Err() == nil {
		return err
	}
	l.checked.Store(true)
	l.noteState(state)
	if err != nil {
		return err
	}
	if err := l.advance(ctx, state, shared, acked); err != nil {
		return err
	}
	if l.guard.options.Scrub && state.MaxAge == 0 {
		_ = l.ledger.prune(ctx, floor) // The next check tries again.
	}
	if state.MaxAge != 0 && l.Err() == nil {
		_ = l.renewYoung(ctx, state) // The next check tries again.
	}
	return nil
}

// takeNote takes over what needs no checking. A log without a gap needs no adoption.
func (l *Log) takeNote(ctx context.Context, state State, shared note) (err error) {
	recorded := l.currentNote().Recorded || shared.Recorded || state.MaxAge != 0
	if !recorded && state.Count == state.Last {
		if recorded, err = l.guard.cfg.Recording(ctx); err != nil {
			return err
		}
	}
	_ = l.update(func(n *note, _ *findings) {
		*n = n.with(note{Recorded: recorded, Permanent: shared.Permanent, PermanentAt: shared.PermanentAt})
		if shared.Young.holds(state) {
			n.Young = younger(n.Young, shared.Young)
		}
	})
	return nil
}

// advance moves the witnessed end, which stands still while an end is lost.
func (l *Log) advance(ctx context.Context, state State, shared note, acked uint64) error {
	end := further(l.currentNote().End, shared.End)
	// One server shows only what is on its disk. A cluster mostly ends in a barrier, which
	// is soon purged, and so is a witness only for want of a better.
	if state.Single || end.Seq == 0 {
		acked = max(acked, state.Last)
	}
	if acked > end.Seq && l.Err() == nil {
		e, err := l.stream.Next(ctx, acked-1)
		if err != nil {
			return err
		}
		if e.Seq == acked {
			end = mark{e.Seq, e.Time.UnixNano()}
		}
	}
	if hasAgedOut(state, end) {
		end.UnixNano = 0 // It stays aged out if the clock steps back.
	}
	_ = l.update(func(n *note, _ *findings) {
		l.seen = shared
		if n.LostEnd.Seq == 0 {
			n.End = end
		}
		if n.Recorded {
			n.Permanent, n.PermanentAt = 0, 0
		} else {
			*n = n.with(note{Permanent: state.MinPermanent, PermanentAt: state.Last})
		}
	})
	return nil
}

// CheckCount compares the leader's own count with the ledger's. That shows at once
// whatever NATS has dropped, but not what it holds and has yet to find damaged.
func (l *Log) CheckCount(ctx context.Context, state State) error {
	floor, err := l.floorOf(ctx, state)
	if err != nil {
		return err
	}
	var shortfall uint64
	switch n := l.currentNote(); {
	case n.Recorded:
		expected := max(state.Last, floor) - floor
		if shortfall, err = l.ledger.shortOf(ctx, floor, expected-min(expected, state.Count)); err != nil {
			return err
		}
	case state.Last >= n.PermanentAt:
		shortfall = n.Permanent - min(n.Permanent, state.MaxPermanent)
	}
	_ = l.update(func(_ *note, f *findings) {
		if f.shortfall == 0 && shortfall != 0 {
			l.requestScan() // To find the place.
		}
		f.shortfall = shortfall
	})
	return nil
}

func hasAgedOut(state State, m mark) bool {
	return state.MaxAge != 0 && state.Now.Sub(time.Unix(0, m.UnixNano)) > state.MaxAge-agingSlack
}

// checkEnd looks for a witnessed end in the log.
func (l *Log) checkEnd(ctx context.Context, state State, end mark) error {
	if end.Seq == 0 || hasAgedOut(state, end) {
		return nil
	}
	if l.currentNote().LostEnd.Seq != 0 {
		_ = l.lostEnd(end)
		return nil
	}
	e, err := l.stream.Next(ctx, end.Seq-1)
	if err != nil {
		return err
	}
	if e.Seq == end.Seq {
		if e.Time.UnixNano() > end.UnixNano {
			_ = l.lostEnd(end)
		}
		return nil
	}
	if state.Last < end.Seq {
		head, err := l.stream.Head(ctx)
		if err != nil {
			return err
		}
		// On a cluster the head is a new entry, which cannot have the end's sequence.
		if head < end.Seq || head == end.Seq && !state.Single {
			_ = l.lostEnd(end)
			return nil
		}
	}
	if state.MaxAge != 0 && state.First > end.Seq {
		floor, err := l.Floor(ctx, end.Seq)
		if err == nil && floor < end.Seq {
			_ = l.lostEnd(end) // It was too young to age out, and was not trimmed.
		}
		return err
	}
	if !l.currentNote().Recorded {
		return nil
	}
	lost, err := l.isLost(ctx, end.Seq)
	if lost {
		_ = l.lostEntry(end.Seq)
	}
	return err
}

// checkLostEnd keeps an end lost until that very entry is back.
func (l *Log) checkLostEnd(ctx context.Context, state State, lost note) error {
	end := lost.LostEnd
	if end.Seq == 0 {
		return nil
	}
	e, err := l.stream.Next(ctx, end.Seq-1)
	if err != nil {
		return err
	}
	back := e.Seq == end.Seq && e.Time.UnixNano() <= end.UnixNano
	_ = l.update(func(n *note, _ *findings) {
		switch {
		case !back && !hasAgedOut(state, end):
			*n = n.with(note{LostEnd: end, Highest: lost.Highest})
		case n.LostEnd == end:
			n.LostEnd, n.Highest = mark{}, 0
		}
	})
	return nil
}

// checkLostEntry looks again for the entries that this process and others missed.
func (l *Log) checkLostEntry(ctx context.Context, state State, own, shared uint64) error {
	if shared != 0 && own == 0 {
		lost, err := l.isLost(ctx, shared)
		if lost {
			_ = l.lostEntry(shared)
		}
		return err
	}
	if own == 0 {
		return nil
	}
	if lost, err := l.isLost(ctx, own); lost || err != nil {
		return err
	}
	// Others may still be lost. Where a scan is quick, it is the scan that lifts the refusal.
	l.requestScan()
	if !l.guard.options.Writer || state.Count > smallLog {
		l.found(own)
	}
	return nil
}

func (l *Log) found(seq uint64) {
	_ = l.update(func(n *note, _ *findings) {
		if n.Missing == seq {
			n.Missing = 0
		}
	})
}

// isLost reports whether the leader lacks an entry that neither the ledger nor the floor
// accounts for. They are asked last, so that a purge or a trim in between is no loss.
func (l *Log) isLost(ctx context.Context, seq uint64) (bool, error) {
	state, err := l.stream.State(ctx)
	if err != nil {
		return false, err
	}
	e, err := l.stream.Next(ctx, seq-1)
	if err != nil || e.Seq == seq {
		return false, err
	}
	first, err := l.unaccounted(ctx, Span{seq, seq})
	if err != nil || first == 0 {
		return false, err
	}
	if floor, err := l.Floor(ctx, seq); err != nil || floor >= seq {
		return false, err
	}
	// A later entry proves a gap. "None" may also come from a deposed leader.
	if e.Seq == 0 && (!state.Single || state.Last < seq) {
		return false, fmt.Errorf("read %s: the server that answered is behind, or cannot read entry %d", l.name, seq)
	}
	// A server that is shutting down finds nothing, but does not answer for long.
	_, err = l.stream.State(ctx)
	return err == nil, err
}
