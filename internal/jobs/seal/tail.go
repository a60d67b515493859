package seal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/streams"
)

const (
	// stepEntries bounds the sequences of one seal, and so the work that a stop can cost.
	stepEntries = 500_000
	// sealAfter is the longest that an event stays unsealed behind others that are. It may
	// be a tombstone, and the files are erased only for one that is sealed.
	sealAfter = 5 * time.Minute
	// maxLiveClaims bounds the claims that are kept. Nothing follows them, and a day's
	// filters take memory enough.
	maxLiveClaims = 50_000
	// hastenEvery is the least time between two seals that retirement has asked for.
	hastenEvery = 10 * time.Second
)

// tail is what NATS holds of one log.
type tail struct {
	*Sealer
	name string
	log  streams.Log
	// maxKeep, if set, bounds the events that are kept.
	maxKeep uint64
	// floor returns the last sequence that is sealed.
	floor func() uint64
	seal  func(ctx context.Context, through uint64) error
	// check, if set, reads the files that have the entries in (after, through].
	check func(ctx context.Context, after, through uint64) error
	// overdue, if set, reports whether the log must be sealed however short it is.
	overdue func(context.Context) (bool, error)
	// moved, if set, returns the log's cut in the last move, and a version that has it.
	moved func() (cut, version uint64)

	// cut is where the log is to be trimmed. It was chosen when the log was as in cutAt.
	cut   uint64
	cutAt eventlog.Live
	// version is the first that was seen to have all through the cut, at sealedAt, or zero.
	version  uint64
	sealedAt time.Time
	// held is set if a consumer kept the last trim from the cut.
	held bool
	// first is where the log has begun since firstSince.
	first      uint64
	firstSince time.Time
}

func (s *Sealer) shardTail(shard *streams.Shard) *tail {
	index := shard.Index()
	var nextLook, nextHastened time.Time
	return &tail{
		Sealer: s, name: fmt.Sprint("shard ", index), log: shard.Log,
		floor: func() uint64 { return s.view.Floor(index) },
		seal:  func(ctx context.Context, through uint64) error { return s.view.Seal(ctx, index, through) },
		check: func(ctx context.Context, after, through uint64) error {
			return s.view.Current().CheckEvents(ctx, index, after, through)
		},
		moved: func() (cut, version uint64) {
			move := s.cfg.Store.Routing().LastMove()
			return move.Cuts.Of(index), move.Version
		},
		overdue: func(ctx context.Context) (bool, error) {
			now, floor := s.cfg.Now(), s.view.Floor(index)
			if s.view.Hastened(index) && !now.Before(nextHastened) {
				nextHastened = now.Add(hastenEvery)
				return true, nil
			}
			if floor == 0 || now.Before(nextLook) {
				return false, nil
			}
			oldest, err := shard.EventAfter(ctx, floor)
			if err != nil || oldest.Seq != 0 && now.Sub(oldest.Time) > sealAfter {
				return err == nil, err
			}
			nextLook = now.Add(sealAfter / 10)
			return false, nil
		},
	}
}

func (s *Sealer) claimsTail() *tail {
	return &tail{
		Sealer: s, name: "the claims", log: s.cfg.Store.Claims().Log(), maxKeep: maxLiveClaims,
		floor: func() uint64 { return s.view.Current().ClaimsFloor() },
		seal:  s.view.SealClaims,
	}
}

// step seals or trims once, if either is due. A log is left alone until it has twice the
// events to keep, and is then sealed in steps and trimmed once, because every purge
// rewrites the stream's whole index.
func (t *tail) step(ctx context.Context, keep uint64) (worked bool, err error) {
	live, err := t.log.Live(ctx)
	if err != nil {
		return false, err
	}
	if keep = min(keep, cmp.Or(t.maxKeep, keep)); live.Events >= 2*keep {
		if worked, err = t.shorten(ctx, live, keep); worked {
			return true, nil
		}
	} else if worked, err = t.trimLeftovers(ctx, live); worked {
		return true, nil
	}
	if t.overdue == nil || err != nil && t.floor() < t.cut {
		return false, err
	}
	if due, dueErr := t.overdue(ctx); !due {
		return false, errors.Join(err, dueErr)
	}
	return t.sealToward(ctx, live, live.Last)
}

func (t *tail) shorten(ctx context.Context, live eventlog.Live, keep uint64) (worked bool, err error) {
	// After another sealer's trim, what is left before the cut is not worth a purge. While
	// a consumer holds the trim up, sealing keeps pace.
	overtaken := !t.held && live.First > t.cutAt.First+(t.cut-t.cutAt.First)/2
	if t.cut < live.First || overtaken || t.held && live.Last >= t.cutAt.Last+keep {
		if t.cut, err = findCut(ctx, t.log, live, keep); err != nil {
			return false, err
		}
		t.cutAt, t.version, t.held = live, 0, false
	}
	if t.floor() < t.cut {
		return t.sealToward(ctx, live, t.cut)
	}
	if t.version == 0 {
		t.version, t.sealedAt = t.view.Current().Pointer().Version, time.Now()
	}
	if time.Since(t.sealedAt) < t.cfg.TrimDelay {
		return false, nil
	}
	return t.trimToward(ctx, live, keep)
}

func (t *tail) sealToward(ctx context.Context, live eventlog.Live, goal uint64) (worked bool, err error) {
	through := min(goal, max(t.floor(), live.First)+stepEntries)
	if err := t.seal(ctx, through); err != nil {
		return false, err
	}
	t.cfg.Logger.Debug("sealed a part of a log", "log", t.name, "through", through, "goal", goal)
	return true, nil
}

// trimToward first reads the files that will be the only copy. They may have been written
// days ago, and until the trim a repair can write them anew from the log.
func (t *tail) trimToward(ctx context.Context, live eventlog.Live, keep uint64) (worked bool, err error) {
	through, err := t.trimmable(ctx, live, keep)
	if through == 0 {
		return false, err
	}
	if err = t.view.Current().CheckManifest(ctx); err == nil && t.check != nil {
		err = t.check(ctx, live.First-1, through)
	}
	if err != nil {
		return false, fmt.Errorf("nothing is trimmed: %w", err)
	}
	// A consumer or a process may have come meanwhile.
	if still, err := t.trimmable(ctx, live, keep); still < through {
		return false, err
	}
	if err := t.log.Trim(ctx, through, t.version); errors.Is(err, streams.ErrConflict) {
		return false, nil // Another sealer's fence came first.
	} else if err != nil {
		return false, err
	}
	t.cfg.Logger.Info("sealed and trimmed a log", "log", t.name, "through", through)
	return true, nil
}

// trimmable returns how far toward the cut the other readers of the log allow a trim,
// or zero if that is not worth one.
func (t *tail) trimmable(ctx context.Context, live eventlog.Live, keep uint64) (through uint64, err error) {
	holders, err := t.log.Holders(ctx)
	if err != nil {
		return 0, err
	}
	through = t.cut
	for _, holder := range holders {
		through = min(through, holder.AckFloor)
	}
	t.held = through < t.cut
	if through < live.First || t.held && through-live.First < max(keep, (t.cut-live.First)/2) {
		return 0, nil
	}
	if err := t.cfg.Store.CheckHistoryShared(ctx); err != nil {
		return 0, err
	}
	return through, nil
}

// findCut returns a sequence after which a log has about so many events, and no fewer.
func findCut(ctx context.Context, log streams.Log, live eventlog.Live, keep uint64) (uint64, error) {
	if others := live.Last + 1 - live.First - live.Events; others <= keep/8 {
		return live.Last - keep - others, nil
	}
	// Barriers and gaps lie unevenly, so the events are counted back from the end.
	for end, span := live.Last, keep; end >= live.First; span *= 2 {
		// Only the last that are needed are kept, however many the span has.
		after, last, found := max(end-min(end, span), live.First-1), make([]uint64, keep), uint64(0)
		err := log.Walk(ctx, after, end, func(e streams.Entry) error {
			last[found%keep] = e.Seq
			found++
			return nil
		})
		if err != nil {
			return 0, err
		}
		if found >= keep {
			return last[found%keep] - 1, nil
		}
		end, keep = after, keep-found
	}
	return 0, nil // Retirement has purged events meanwhile.
}
