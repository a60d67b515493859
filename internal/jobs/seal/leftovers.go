package seal

import (
	"context"
	"fmt"
	"math"

	"github.com/jetlink/jetlink/internal/eventlog"
)

// trimLeftovers trims what must leave a log however short it is.
func (t *tail) trimLeftovers(ctx context.Context, live eventlog.Live) (worked bool, err error) {
	if t.moved != nil {
		// Retirement would not find what a move has left, and its links cannot come back while it is there.
		if cut, version := t.moved(); cut != 0 && live.First <= cut {
			return t.trimAll(ctx, live, cut, version, "links were moved")
		}
	}
	return t.finishTrim(ctx, live)
}

// finishTrim takes over from a sealer that stopped between two purges. It waits until the
// log's start has stood still, so as not to fill the pauses of one that is at work.
func (t *tail) finishTrim(ctx context.Context, live eventlog.Live) (worked bool, err error) {
	now := t.cfg.Now()
	if live.First != t.first {
		t.first, t.firstSince = live.First, now
	}
	if live.Events == 0 || now.Sub(t.firstSince) < standBack {
		return false, nil
	}
	fence, err := t.log.Fence(ctx)
	if err != nil || live.First > fence.Floor {
		t.firstSince = now
		return false, err
	}
	return t.trimAll(ctx, live, fence.Floor, fence.Version, "the log was fenced")
}

// trimAll trims through a cut that a version has, or not at all. cause is what happened at the cut.
func (t *tail) trimAll(ctx context.Context, live eventlog.Live, cut, version uint64, cause string) (worked bool, err error) {
	if err := t.view.Reach(ctx, version); err != nil {
		return false, err
	}
	if floor := t.floor(); floor < cut {
		return false, fmt.Errorf("nothing is trimmed: the history ends at sequence %d, but %s at %d; see jetlink repair", floor, cause, cut)
	}
	toCut := *t
	toCut.cut, toCut.version = cut, version
	return toCut.trimToward(ctx, live, math.MaxUint64)
}
