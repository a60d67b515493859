package integrity

import (
	"context"
	"math/bits"
	"strconv"
	"strings"

	"github.com/jetlink/jetlink/internal/eventlog"
)

// shortOf returns how many marks past a floor the ledger lacks of a number. Any but zero
// is current.
func (l *ledger) shortOf(ctx context.Context, floor, wanted uint64) (uint64, error) {
	if wanted == 0 {
		return 0, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if floor != l.floor {
		l.floor, l.revision = floor, 0
		clear(l.counts)
	}
	// The second reading starts anew, in case the first passed over a page.
	for _, after := range []uint64{l.revision, 0} {
		if l.total() >= wanted {
			return 0, nil
		}
		if err := l.readCounts(ctx, after); err != nil {
			return 0, err
		}
	}
	if l.total() >= wanted {
		return 0, nil
	}
	return wanted - l.total(), l.registers.ConfirmFolder(ctx, l.folder, l.revision)
}

func (l *ledger) total() (marks uint64) {
	for _, n := range l.counts {
		marks += n
	}
	return marks
}

func (l *ledger) readCounts(ctx context.Context, after uint64) error {
	l.revision = after
	return l.eachPage(ctx, after, func(index uint64, e eventlog.Entry) error {
		if marks := l.pastFloor(index, decodePage(e.Data)); marks > l.counts[index] {
			l.counts[index] = marks
		}
		l.revision = e.Seq
		return nil
	})
}

// hasShrunk reports whether a page has fewer marks than were counted in it before.
func (l *ledger) hasShrunk(index uint64, p page) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pastFloor(index, p) < l.counts[index]
}

func (l *ledger) pastFloor(index uint64, p page) (marks uint64) {
	return p.countFrom(max(l.floor+1, index*pageSize) - index*pageSize)
}

// countFrom returns the number of marks from a place in the page on.
func (p page) countFrom(place uint64) (marks uint64) {
	for i := place / 8; i < uint64(len(p)); i++ {
		b := p[i]
		if i == place/8 {
			b >>= place % 8
		}
		marks += uint64(bits.OnesCount8(b))
	}
	return marks
}

// prune deletes the pages that a trim has made needless. It spares the last of them, for
// whoever is still counting a state from before the trim.
func (l *ledger) prune(ctx context.Context, floor uint64) error {
	keep := max(floor/pageSize, 1) - 1
	if keep <= l.pruned {
		return nil
	}
	err := l.eachPage(ctx, 0, func(index uint64, e eventlog.Entry) error {
		if index >= keep {
			return nil
		}
		return l.registers.Delete(ctx, l.name(index), e.Seq)
	})
	if err == nil {
		l.pruned = keep
	}
	return err
}

// eachPage passes fn the pages that were stored after a revision, oldest first.
func (l *ledger) eachPage(ctx context.Context, after uint64, fn func(index uint64, e eventlog.Entry) error) error {
	for {
		e, err := l.registers.NextIn(ctx, l.folder, after)
		if err != nil || e.Seq == 0 {
			return err
		}
		index, err := strconv.ParseUint(e.Subject[strings.LastIndexByte(e.Subject, '/')+1:], 10, 64)
		if err == nil {
			err = fn(index, e)
		}
		if err != nil {
			return err
		}
		after = e.Seq
	}
}
