package port

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAFloodLeavesAQuarterOfTheProcessor(t *testing.T) {
	const stretches, withoutBoost = 1000, stretch / 7
	s, boosted, total := share{maxCredit}, true, time.Duration(0)
	for range stretches {
		used := withoutBoost
		if boosted {
			used = stretch
		}
		total, boosted = total+used, s.spend(stretch, used)
	}
	if got := float64(total) / float64(stretches*stretch); got < .74 || got > .76 {
		t.Errorf("a flood took %.3f of the processor, want 0.75", got)
	}
}

func TestCatchingUpKeepsTheBoost(t *testing.T) {
	s := share{maxCredit}
	for i := range 100 {
		used := stretch * 6 / 10
		if i%20 < 4 {
			used = stretch
		}
		if !s.spend(stretch, used) {
			t.Fatalf("the boost was lost in stretch %d", i)
		}
	}
}

func TestWhatCountsAsCrowded(t *testing.T) {
	for name, c := range map[string]struct {
		busy, used time.Duration
		want       bool
	}{
		"alone in a flood":    {100, 99, false},
		"beside one rival":    {100, 50, false},
		"beside three rivals": {100, 25, true},
		"held up once":        {20, 1, false},
	} {
		if got := crowded(100, c.busy, c.used); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAThreadGetsItsOwnPriorityBack(t *testing.T) {
	p := goFirst()
	niceness := func() int {
		raw, err := unix.Getpriority(unix.PRIO_PROCESS, p.thread)
		if err != nil {
			t.Fatal(err)
		}
		return 20 - raw
	}
	want := p.usual
	if p.allowed {
		want = max(p.usual-boost, -20)
	}
	if got := niceness(); got != want {
		t.Errorf("the niceness is %d, want %d", got, want)
	}
	if p.release(); niceness() != p.usual {
		t.Errorf("afterwards it is %d, want %d", niceness(), p.usual)
	}
}
