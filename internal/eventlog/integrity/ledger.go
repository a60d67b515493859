package integrity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/s2"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/platform/retry"
)

const (
	// pageSize is the number of sequences in one register. It is part of the stored
	// format, as is a page's value: a bitmap, lowest bit first, in an S2 block.
	pageSize = 1 << 18
	// cachedPages bounds the pages that a process keeps of one log, at 32 KiB each.
	cachedPages = 4
)

// Span is the sequences from First through Last.
type Span struct{ First, Last uint64 }

// page has a bit for each sequence. An empty one has no mark.
type page []byte

func decodePage(value []byte) page {
	if size, err := s2.DecodedLen(value); err != nil || size != pageSize/8 {
		return nil
	}
	p, _ := s2.Decode(nil, value) // A page that cannot be decoded accounts for nothing.
	return p
}

// find returns the first sequence of a span within the page whose mark is as
// wanted, or zero.
func (p page) find(s Span, marked bool) uint64 {
	for seq := s.First; seq <= s.Last; seq++ {
		var bitsOfByte byte
		if len(p) > 0 {
			bitsOfByte = p[seq%pageSize/8]
		}
		if (bitsOfByte&(1<<(seq%8)) != 0) == marked {
			return seq
		}
		if bitsOfByte == 0 || bitsOfByte == 0xff {
			seq |= 7
		}
	}
	return 0
}

// byPage divides a span at the ends of pages.
func (s Span) byPage(yield func(index uint64, part Span) bool) {
	for index := s.First / pageSize; s.First <= s.Last; index++ {
		last := min(s.Last, (index+1)*pageSize-1)
		if !yield(index, Span{s.First, last}) {
			return
		}
		s.First = last + 1
	}
}

// ledger has a mark for each sequence that may be absent from one log. A mark is set
// before the entry is removed, and never cleared above the floor. So a stale page can only
// lack marks, and a sequence there that is unmarked after it was seen absent is lost.
type ledger struct {
	registers Registers
	folder    string
	pages     *lru.Cache[uint64, page]

	mu sync.Mutex
	// counts has the number of marks past a floor in each page, as of a revision.
	counts          map[uint64]uint64
	floor, revision uint64
	// pruned is the first page that may be stored. Only a check uses it.
	pruned uint64
}

func newLedger(registers Registers, stream string) *ledger {
	pages, _ := lru.New[uint64, page](cachedPages) // It fails only for a size of zero.
	return &ledger{registers: registers, folder: "absent/" + stream, pages: pages, counts: map[uint64]uint64{}}
}

func (l *ledger) name(index uint64) string { return l.folder + "/" + strconv.FormatUint(index, 10) }

// firstUnmarked returns zero if all of a span is marked. Any other answer is current.
func (l *ledger) firstUnmarked(ctx context.Context, s Span) (uint64, error) {
	for index, part := range s.byPage {
		if p, _ := l.pages.Get(index); p.find(part, false) == 0 {
			continue
		}
		e, err := l.registers.Load(ctx, l.name(index))
		if errors.Is(err, ErrUnreadable) {
			return part.First, nil
		}
		if err != nil {
			return 0, err
		}
		p := decodePage(e.Data)
		l.pages.Add(index, p)
		if seq := p.find(part, false); seq != 0 {
			return seq, l.registers.Confirm(ctx, l.name(index), e.Seq)
		}
	}
	return 0, nil
}

// unmarked passes fn the parts of a span that have no mark.
func (l *ledger) unmarked(ctx context.Context, s Span, fn func(Span)) error {
	for index, part := range s.byPage {
		first, err := l.firstUnmarked(ctx, part)
		if err != nil {
			return err
		}
		p, _ := l.pages.Get(index)
		for first != 0 {
			marked := p.find(Span{first + 1, part.Last}, true)
			if marked == 0 {
				fn(Span{first, part.Last})
				break
			}
			fn(Span{first, marked - 1})
			first = p.find(Span{marked, part.Last}, false)
		}
	}
	return nil
}

// marker sets marks that come in ascending order, with one write for each page.
type marker struct {
	ledger *ledger
	// replace allows it to replace a page that cannot be read, or has lost marks.
	replace bool
	index   uint64
	pending page
}

func (m *marker) add(ctx context.Context, s Span) error {
	for index, part := range s.byPage {
		if index != m.index {
			if err := m.flush(ctx); err != nil {
				return err
			}
		}
		if m.pending == nil {
			m.index, m.pending = index, make(page, pageSize/8)
		}
		for seq := part.First; seq <= part.Last; seq++ {
			m.pending[seq%pageSize/8] |= 1 << (seq % 8)
		}
	}
	return nil
}

func (m *marker) flush(ctx context.Context) error {
	if m.pending == nil {
		return nil
	}
	policy := retry.Policy{Pause: time.Millisecond, MaxPause: 100 * time.Millisecond, Timeout: checkTimeout}
	err := retry.Until(ctx, policy, func() (bool, error) {
		err := m.store(ctx, m.ledger.registers, m.ledger.name(m.index))
		return !errors.Is(err, eventlog.ErrConflict), err
	})
	if err != nil {
		return fmt.Errorf("write the ledger %s: %w", m.ledger.name(m.index), err)
	}
	m.pending = nil
	return nil
}

func (m *marker) store(ctx context.Context, registers Registers, name string) error {
	e, err := registers.Load(ctx, name)
	if replaced := m.replace && errors.Is(err, ErrUnreadable); err != nil && !replaced {
		return err
	}
	old := decodePage(e.Data)
	// A damaged leader would accept the write, and the sound replicas would lose their marks to it.
	if !m.replace && m.ledger.hasShrunk(m.index, old) {
		return fmt.Errorf("the server that answered lacks some of its marks: %w", eventlog.ErrConflict)
	}
	for i, b := range old {
		m.pending[i] |= b
	}
	if slices.Equal(old, m.pending) {
		return nil
	}
	_, err = registers.Store(ctx, name, s2.Encode(nil, m.pending), e.Seq)
	return err
}
