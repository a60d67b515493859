package integrity

import (
	"cmp"
	"context"
	"time"
)

// young witnesses the front of a log whose entries age out, where a loss would pass for
// ageing. It says that the entries from Seq on were stored since some time, and is renewed
// so that it covers the first half of every entry's life.
type young struct {
	Seq   uint64 `json:"seq"`
	Since int64  `json:"sinceUnixNano"`
	// Life is the log's MaxAge at that time.
	Life time.Duration `json:"life"`
}

func younger(a, b young) young {
	if cmp.Or(cmp.Compare(b.Since, a.Since), cmp.Compare(b.Seq, a.Seq)) > 0 {
		return b
	}
	return a
}

// holds reports whether none of its entries can have aged out. Each server ages them by its
// own clock, so a quarter of their life is left to spare, and a life of minutes has no witness.
// One that is too recent was made under a clock that has since been set back.
func (y young) holds(state State) bool {
	age := state.Now.Sub(time.Unix(0, y.Since))
	return y.Life == state.MaxAge && age > y.Life/4 && age < y.Life*3/4-agingSlack
}

// renewYoung moves the witness on in steps of an eighth of a life, so that every process
// arrives at the same one.
func (l *Log) renewYoung(ctx context.Context, state State) error {
	since := state.Now.Add(-state.MaxAge / 2).Truncate(state.MaxAge / 8)
	n := l.currentNote()
	current := n.Young.Life == state.MaxAge && n.Young.Since == since.UnixNano()
	// A leader that is behind passes the check if all that it lacks has aged out.
	if current || state.Last < n.End.Seq {
		return nil
	}
	seq, err := l.firstSince(ctx, state, since)
	if err != nil {
		return err
	}
	// Another leader, which has not been checked, may have answered.
	after, err := l.stream.State(ctx)
	if err == nil && after.Server == state.Server {
		_ = l.update(func(n *note, _ *findings) { n.Young = young{seq, since.UnixNano(), state.MaxAge} })
	}
	return err
}

// firstSince searches for the first entry that was stored since a time, or is yet to come.
func (l *Log) firstSince(ctx context.Context, state State, since time.Time) (uint64, error) {
	first := state.Last + 1
	for low, high := max(state.First, 1), first; low < high; {
		probe := low + (high-low)/2
		switch e, err := l.stream.Next(ctx, probe-1); {
		case err != nil:
			return 0, err
		case e.Seq == 0:
			high = probe
		case e.Time.Before(since):
			low = e.Seq + 1
		default:
			first, high = min(first, e.Seq), probe
		}
	}
	return first, nil
}
