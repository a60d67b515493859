package integrity

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/jetlink/jetlink/internal/eventlog"
)

// Log guards one stream, and is its readers' eventlog.Auditor.
type Log struct {
	guard  *Guard
	name   string
	stream Stream
	ledger *ledger
	// scanDue holds a token while the log should be read whole.
	scanDue chan struct{}
	// checking holds a token during a check.
	checking chan struct{}

	bypassed rate.Sometimes

	damage  atomic.Pointer[Damage]
	checked atomic.Bool
	// acked and ackedEvent are the highest sequences that were acknowledged to this process.
	acked, ackedEvent atomic.Uint64
	// fenced is the highest floor that was read, and begun the first sequence
	// that was seen before the last such reading.
	fenced, begun atomic.Uint64

	mu       sync.Mutex
	note     note
	findings findings
	// seen is the store's note at the last check, and state the stream's.
	seen  note
	state State
}

func newLog(g *Guard, stream Stream) *Log {
	return &Log{
		guard: g, name: stream.Name(), stream: stream, ledger: newLedger(g.cfg.State, stream.Name()),
		scanDue: make(chan struct{}, 1), checking: make(chan struct{}, 1), bypassed: rate.Sometimes{Interval: remindEvery},
	}
}

// Name returns the name of the stream.
func (l *Log) Name() string { return l.name }

// Err returns a *Damage while this log is known to be damaged.
func (l *Log) Err() error {
	if d := l.damage.Load(); d != nil {
		return d
	}
	return nil
}

// Readable returns nil if what the log says of a link may be believed.
func (l *Log) Readable(ctx context.Context) error {
	if err := l.checkOnce(ctx); err != nil {
		return err
	}
	return l.Err()
}

// Writable returns nil if the log may be appended to or purged. l may be nil.
func (l *Log) Writable(ctx context.Context) error {
	if l == nil {
		return nil
	}
	if err := l.checkOnce(ctx); err != nil {
		return err
	}
	return l.guard.Err()
}

// Head takes a head for a copy of the log that has seen a position. It fails if the
// log has lost its end, because no sequence is then past all that was acknowledged.
func (l *Log) Head(ctx context.Context, position uint64) (uint64, error) {
	if err := l.checkOnce(ctx); err != nil {
		return 0, err
	}
	reached := mark{max(position, l.acked.Load()), time.Now().UnixNano()}
	if lost := l.currentNote().LostEnd; lost.Seq != 0 {
		return 0, l.update(func(n *note, _ *findings) { *n = n.with(note{LostEnd: lost, Highest: reached.Seq}) })
	}
	head, err := l.stream.Head(ctx)
	if err == nil && head < reached.Seq {
		return 0, l.lostEnd(reached)
	}
	return head, err
}

// Reaches returns a *Damage if a copy of the log has seen a position past its head.
func (l *Log) Reaches(ctx context.Context, position uint64) error {
	if state, err := l.stream.State(ctx); err != nil || state.Last >= position {
		return err
	}
	_, err := l.Head(ctx, position)
	return err
}

// BeginAppend is called before an append is sent, and returns what to call with its
// sequence. That fails if the sequence was given out before. l may be nil.
func (l *Log) BeginAppend(subject string) (acknowledged func(seq uint64) error) {
	if l == nil {
		return func(uint64) error { return nil }
	}
	before := mark{l.acked.Load(), time.Now().UnixNano()}
	return func(seq uint64) error {
		if seq <= before.Seq {
			return l.lostEnd(before)
		}
		raise(&l.acked, seq)
		if !strings.HasPrefix(subject, eventlog.BarrierPrefix) {
			raise(&l.ackedEvent, seq)
		}
		return nil
	}
}

func raise(n *atomic.Uint64, to uint64) {
	for old := n.Load(); old < to && !n.CompareAndSwap(old, to); {
		old = n.Load()
	}
}

// Record enters the sequences that each passes on, in ascending order, into the
// ledger. They may be purged once it has returned nil.
func (l *Log) Record(ctx context.Context, each func(add func(seq uint64) error) error) error {
	if err := l.Writable(ctx); err != nil {
		return err
	}
	m := &marker{ledger: l.ledger}
	if err := each(func(seq uint64) error { return m.add(ctx, Span{seq, seq}) }); err != nil {
		return err
	}
	return m.flush(ctx)
}

// Unaccounted implements eventlog.Auditor.
func (l *Log) Unaccounted(ctx context.Context, gaps ...eventlog.Span) (uint64, error) {
	if err := l.checkOnce(ctx); err != nil {
		return 0, err
	}
	if err := l.noticeTrim(ctx); err != nil || !l.currentNote().Recorded {
		return 0, err
	}
	for _, gap := range gaps {
		if seq, err := l.unaccounted(ctx, Span(gap)); seq != 0 || err != nil {
			return seq, err
		}
	}
	return 0, nil
}

func (l *Log) unaccounted(ctx context.Context, gap Span) (uint64, error) {
	if l == l.guard.Claims() {
		state, err := l.stream.State(ctx)
		if err != nil {
			return 0, err
		}
		floor, err := l.floorOf(ctx, state)
		if err != nil {
			return 0, err
		}
		gap.First = max(gap.First, floor+1)
	}
	return l.ledger.firstUnmarked(ctx, gap)
}

// Missing implements eventlog.Auditor.
func (l *Log) Missing(ctx context.Context, seq uint64) error {
	lost, err := l.isLost(ctx, seq)
	if err != nil {
		return err
	}
	if !lost {
		return fmt.Errorf("read %s: entry %d was not delivered", l.name, seq)
	}
	return l.lostEntry(seq)
}

// Complete implements eventlog.Auditor. A recorded log has had each gap checked.
func (l *Log) Complete(ctx context.Context, through, found uint64) error {
	if l.currentNote().Recorded {
		return nil
	}
	state, err := l.stream.State(ctx)
	if err != nil || found >= state.LeastWithin(0, through) {
		return err
	}
	if !state.Single {
		return fmt.Errorf("read %s: a replica delivered fewer entries than its leader counts", l.name)
	}
	return l.update(func(_ *note, f *findings) { f.unreadable = true })
}

// Bypassed implements eventlog.Auditor.
func (l *Log) Bypassed(seq uint64) {
	l.bypassed.Do(func() {
		l.guard.options.Logger.Warn("a replica lacks an entry that its leader has; find the NATS node whose log tells of "+
			"damage, and start it again with an empty store", "stream", l.name, "sequence", seq)
	})
}

// Unreadable returns the error for a link that is in NATS's index and cannot be
// loaded, and has the log read to find out why.
func (l *Log) Unreadable() error {
	l.requestScan()
	return l.describe(cause{text: "holds an event of this link that NATS cannot read"})
}

func (l *Log) lostEnd(end mark) error {
	return l.update(func(n *note, _ *findings) { *n = n.with(note{LostEnd: end, Highest: end.Seq}) })
}

func (l *Log) lostEntry(seq uint64) error {
	return l.update(func(n *note, _ *findings) { *n = n.with(note{Missing: seq}) })
}

// update changes what is known, and returns the damage that then follows.
func (l *Log) update(change func(*note, *findings)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := causes(l.note, l.findings)
	change(&l.note, &l.findings)
	after := causes(l.note, l.findings)
	logger := l.guard.options.Logger
	switch {
	case slices.Equal(before, after):
	case len(after) == 0:
		l.damage.Store(nil)
		logger.Info("a stream is whole again", "stream", l.name)
	default:
		l.damage.Store(l.describe(after[0]))
		// What another cause hid is no news, and the same check may yet find it mended.
		if !slices.Contains(before, after[0]) {
			logger.Error(l.Err().Error())
		}
	}
	return l.Err()
}

func (l *Log) describe(c cause) *Damage {
	if locate := l.guard.options.Locate; locate != nil {
		c.text += " (" + locate(l.name, c.seq) + ")"
	}
	return &Damage{Stream: l.name, Cause: c.text}
}

// load takes the file's note. What it says is lost counts as lost until it is found.
func (l *Log) load(filed note) {
	_ = l.update(func(n *note, _ *findings) { *n = filed.with(*n) })
}

func (l *Log) currentNote() note {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.note
}

func (l *Log) hasSeen(shared note) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seen == shared
}

func (l *Log) register(metrics prometheus.Registerer) {
	if metrics == nil {
		return
	}
	metrics.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "jetlink_store_damaged", ConstLabels: prometheus.Labels{"stream": l.name},
		Help: "1 while a stream is known to have lost entries, and changes are refused.",
	}, func() float64 {
		if l.Err() != nil {
			return 1
		}
		return 0
	}))
}
