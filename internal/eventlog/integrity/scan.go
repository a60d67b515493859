package integrity

import (
	"context"
	"errors"
	"time"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/platform/retry"
)

const (
	// smallLog is the most entries that are read at full speed, and before a process serves.
	smallLog = 100_000
	// entryPause paces the rest of a scan, to 10,000 entries a second.
	entryPause = 100 * time.Microsecond
	scanEvery  = 24 * time.Hour
	// scanPause is the least time between two scans.
	scanPause = 2 * time.Second
)

func (l *Log) requestScan() {
	select {
	case l.scanDue <- struct{}{}:
	default:
	}
}

// noteState asks for a scan whenever other files answer for the stream. NATS finds
// damage only in what it reads, and after a clean stop it reads nothing.
func (l *Log) noteState(state State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state.Server != l.state.Server && (l.guard.options.Scrub || state.Count <= smallLog) {
		l.requestScan()
	}
	l.state = state
}

// checkedState returns the stream's at the last check.
func (l *Log) checkedState() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *Log) isSmall() bool { return l.checkedState().Count <= smallLog }

func (l *Log) scanIfSmall(ctx context.Context) error {
	if !l.guard.options.Writer || !l.checked.Load() || !l.isSmall() {
		return nil
	}
	select {
	case <-l.scanDue:
	default:
	}
	return l.scan(ctx)
}

func (l *Log) scanWhenDue(ctx context.Context) {
	daily := time.NewTicker(scanEvery)
	defer daily.Stop()
	adoption := time.NewTicker(scanPause)
	defer adoption.Stop()
	retry.Forever(ctx, l.guard.options.Logger, "reading "+l.name+" to check it", func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return nil
		case <-l.scanDue:
		case <-daily.C:
			if !l.guard.options.Scrub && !l.isSmall() {
				return nil
			}
		case <-adoption.C:
			if adopt, _ := l.mayAdopt(ctx); !adopt || !l.guard.options.Scrub {
				return nil
			}
		}
		began := time.Now()
		err := l.scan(ctx)
		retry.Sleep(ctx, max(scanPause, min(time.Since(began), time.Minute)))
		return err
	})
}

// mayAdopt reports whether the log's gaps are unrecorded, and no more such can appear.
func (l *Log) mayAdopt(ctx context.Context) (bool, error) {
	if l.currentNote().Recorded || !l.checked.Load() || l.Err() != nil {
		return false, nil
	}
	return l.guard.cfg.Recording(ctx)
}

// scan reads all that NATS holds of the log, which checks every gap. In a log that is not recorded
// yet, it takes the gaps for purges by an earlier release. Damage is no error here.
func (l *Log) scan(ctx context.Context) error {
	err := l.read(ctx)
	if errors.Is(err, eventlog.ErrDamaged) {
		return nil
	}
	if err != nil {
		l.requestScan()
	}
	return err
}

func (l *Log) read(ctx context.Context) error {
	before := l.currentNote()
	adopt, err := l.mayAdoptGaps(ctx)
	if err != nil {
		return err
	}
	state, err := l.stream.State(ctx)
	if err != nil {
		return err
	}
	gaps := &marker{ledger: l.ledger}
	var last, count uint64
	log := eventlog.New(eventlog.Config{Source: l.stream, Auditor: l})
	err = log.Read(ctx, 0, state.Last, func(entries []eventlog.Entry) error {
		count += uint64(len(entries))
		if count > smallLog {
			retry.Sleep(ctx, entryPause*time.Duration(len(entries)))
		}
		if !adopt {
			return nil
		}
		return eachGap(entries, &last, func(gap Span) error { return gaps.add(ctx, gap) })
	})
	if err != nil {
		return err
	}
	l.found(before.Missing)
	_ = l.update(func(_ *note, f *findings) { f.unreadable = false })
	if !adopt {
		return nil
	}
	return l.finishAdoption(ctx, gaps, Span{last + 1, state.Last})
}

func (l *Log) finishAdoption(ctx context.Context, gaps *marker, lastGap Span) error {
	if err := errors.Join(gaps.add(ctx, lastGap), gaps.flush(ctx)); err != nil {
		return err
	}
	state, err := l.stream.State(ctx)
	if err != nil {
		return err
	}
	shortfall, err := l.ledger.shortOf(ctx, 0, state.Last-min(state.Last, state.Count))
	if err != nil {
		return err
	}
	if shortfall != 0 {
		return errors.New("the leader has gaps that the replica which was read has not")
	}
	_ = l.update(func(n *note, _ *findings) { n.Recorded = true })
	return nil
}

// eachGap passes fn the gaps before and among entries that follow *last, and moves that on.
func eachGap(entries []eventlog.Entry, last *uint64, fn func(Span) error) error {
	for _, e := range entries {
		if e.Seq > *last+1 {
			if err := fn(Span{*last + 1, e.Seq - 1}); err != nil {
				return err
			}
		}
		*last = e.Seq
	}
	return nil
}
