package streams

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func wantTaken(t *testing.T, r *recent, after uint64, want ...uint64) {
	t.Helper()
	var got []uint64
	for _, e := range r.take(after, 3) {
		got = append(got, e.Seq)
	}
	if !slices.Equal(got, want) {
		t.Errorf("after %d: got %v, want %v", after, got, want)
	}
}

func TestRecentEntriesNeverHaveAHole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recent{maxBytes: 4 * entryOverhead}
		lead := func(previous uint64, seqs ...uint64) {
			for _, seq := range seqs {
				r.offer(previous, Entry{Seq: seq})
				previous = seq
			}
		}
		r.join(10)
		lead(10, 11, 14, 15, 16)
		wantTaken(t, r, 9)
		wantTaken(t, r, 10, 11, 14, 15)
		wantTaken(t, r, 12, 14, 15, 16)
		wantTaken(t, r, 17)

		lead(16, 17) // This is one too many.
		wantTaken(t, r, 10)
		wantTaken(t, r, 11, 14, 15, 16)

		r.join(0) // A leader that is behind adds nothing until it overtakes.
		lead(0, 1, 11, 14, 15, 16, 17, 18)
		wantTaken(t, r, 16, 17, 18)

		lead(30, 31) // One that is ahead cannot vouch for what lies between.
		wantTaken(t, r, 18)
		wantTaken(t, r, 30, 31)

		time.Sleep(2*recentLife + time.Millisecond)
		wantTaken(t, r, 30)
		lead(31, 32)
		wantTaken(t, r, 31, 32)

		r.leave()
		wantTaken(t, r, 31, 32)
		r.leave()
		lead(32, 33)
		wantTaken(t, r, 32)
	})
}
