package streams

import (
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	// recentBytes bounds the recent entries of all shards together.
	recentBytes = 32 << 20
	// recentLife bounds an entry's stay to twice as long, so a purged event does
	// not linger.
	recentLife = 3 * time.Second
	// entryOverhead is about what an entry takes beside its data.
	entryOverhead = 256
)

// recent holds a stretch of a log that leading tails have just been given, with no
// entry left out. The process's other readers take it from here, and spare NATS
// a delivery each. It never holds a leader up, and a nil one ignores its leaders.
type recent struct {
	maxBytes int

	mu      sync.Mutex
	leaders int
	// entries is all that the log held in (from, through].
	entries       []Entry
	from, through uint64
	bytes         int
	// changed, if set, is closed at the next change.
	changed chan struct{}
	// aging is set while a call of age is due.
	aging bool
}

func (r *recent) join(after uint64) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leaders++; r.leaders == 1 {
		r.restart(after)
	}
}

func (r *recent) leave() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leaders--; r.leaders == 0 {
		r.restart(0)
	}
}

func (r *recent) restart(at uint64) {
	r.entries, r.from, r.through, r.bytes = nil, at, at, 0
	r.notify()
}

func (r *recent) notify() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// offer takes the entry that follows a sequence, unless another leader is ahead.
func (r *recent) offer(previous uint64, e Entry) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leaders == 0 || e.Seq <= r.through {
		return
	}
	if previous > r.through {
		r.restart(previous)
	}
	r.entries, r.through = append(r.entries, e), e.Seq
	for r.bytes += len(e.Data) + entryOverhead; r.bytes > r.maxBytes; {
		r.dropFirst()
	}
	if !r.aging {
		r.age(0)
	}
	r.notify()
}

func (r *recent) dropFirst() {
	r.from, r.bytes = r.entries[0].Seq, r.bytes-len(r.entries[0].Data)-entryOverhead
	r.entries[0], r.entries = Entry{}, r.entries[1:]
}

// age drops the entries through a sequence, and sees to it that the rest follow.
func (r *recent) age(through uint64) {
	for len(r.entries) > 0 && r.entries[0].Seq <= through {
		r.dropFirst()
	}
	if r.aging = len(r.entries) > 0; !r.aging {
		r.entries = nil
		return
	}
	next := r.through
	time.AfterFunc(recentLife, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.age(next)
	})
}

func (r *recent) covers(after uint64) bool {
	return r.leaders > 0 && r.from <= after && after <= r.through
}

// reach returns how far take can go from a sequence, and a channel that is closed
// when that may have changed. It reports false if the sequence is not covered.
func (r *recent) reach(after uint64) (through uint64, changed <-chan struct{}, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.covers(after) {
		return 0, nil, false
	}
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.through, r.changed, true
}

// take returns up to limit entries after a sequence, or none if it is not covered.
// Their data is shared, and must not be changed.
func (r *recent) take(after uint64, limit int) []Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.covers(after) {
		return nil
	}
	first := sort.Search(len(r.entries), func(i int) bool { return r.entries[i].Seq > after })
	return slices.Clone(r.entries[first:min(first+limit, len(r.entries))])
}
