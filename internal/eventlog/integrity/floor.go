package integrity

import "context"

// Floor implements eventlog.Auditor. Only a recorded log is sealed, so a fence shows
// that this one is.
func (l *Log) Floor(ctx context.Context, wanted uint64) (uint64, error) {
	if floor := l.fenced.Load(); floor >= wanted {
		return floor, nil
	}
	floor, err := l.stream.Floor(ctx)
	if err != nil || floor == 0 {
		return 0, err
	}
	_ = l.update(func(n *note, _ *findings) { n.Recorded = true })
	raise(&l.fenced, floor)
	return floor, nil
}

// floorOf returns the sequence through which a state's entries are gone with no need of
// a mark in the ledger. A fence comes before its trim, so it is read again only when
// the log begins elsewhere than was seen. A damaged leader's may begin later than a trim leaves it.
func (l *Log) floorOf(ctx context.Context, state State) (uint64, error) {
	gone := max(state.First, 1) - 1
	aged := l.agedThrough(state)
	if gone <= aged {
		return gone, nil
	}
	if state.First != l.begun.Load() {
		if _, err := l.Floor(ctx, gone); err != nil {
			return 0, err
		}
		l.begun.Store(state.First)
	}
	return min(gone, max(aged, l.fenced.Load())), nil
}

// agedThrough returns the sequence through which entries may have aged out.
func (l *Log) agedThrough(state State) uint64 {
	if state.MaxAge == 0 {
		return 0
	}
	if y := l.currentNote().Young; y.holds(state) {
		return y.Seq - 1
	}
	return state.Last
}

// noticeTrim keeps a log that is not recorded, where any gap passes, from hiding that
// another process has recorded and trimmed it since the last check.
func (l *Log) noticeTrim(ctx context.Context) error {
	if l.currentNote().Recorded || !l.guard.cfg.Upgraded() {
		return nil
	}
	state, err := l.stream.State(ctx)
	if err == nil {
		_, err = l.floorOf(ctx, state)
	}
	return err
}
