package port

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// boost puts a thread well ahead of all the others together.
	boost = 18
	// A thread keeps its boost while it stays within maxShare of a processor, with
	// maxCredit saved up for bursts. A flood of redirects thus starves neither the
	// leases nor the projectors.
	maxShare  = .75
	maxCredit = 100 * time.Millisecond
	// stretch is the least time between two looks at a thread's share.
	stretch = 50 * time.Millisecond
	// maxFaults is the reads from disk that a thread may wait for in a stretch.
	maxFaults = 20
)

// priority keeps a thread ahead of the others, if the process may do so: that takes
// CAP_SYS_NICE, or room in RLIMIT_NICE. Lowering all the other threads would need
// neither, but would let other programs starve them.
type priority struct {
	thread int
	// usual is the thread's own niceness, and lead how far below that it is now.
	usual, lead int
	allowed     bool
	share       share

	// began is when the stretch began, and before the thread's usage then.
	began  time.Time
	before usage
	// busy is how much of the stretch the work has taken, by the clock.
	busy time.Duration
}

// share judges a thread's use of its processor.
type share struct{ credit time.Duration }

// spend reports whether the thread is still within its share after a stretch.
func (s *share) spend(passed, used time.Duration) bool {
	s.credit = max(-maxCredit, min(s.credit+time.Duration(maxShare*float64(passed))-used, maxCredit))
	return s.credit > 0
}

// crowded reports that a thread had work for much of a stretch, and waited for a
// processor longer than one rival would have made it.
func crowded(passed, busy, used time.Duration) bool { return busy > passed/2 && used < busy*2/5 }

// goFirst keeps the calling goroutine on its thread until release.
func goFirst() *priority {
	runtime.LockOSThread()
	p := &priority{thread: unix.Gettid(), share: share{maxCredit}, began: time.Now(), before: threadUsage()}
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, p.thread); err == nil {
		p.usual, p.allowed = 20-raw, true // As the system call spells it.
		p.set(boost)
	}
	return p
}

func (p *priority) set(lead int) {
	if p.allowed && lead != p.lead {
		p.lead, p.allowed = lead, unix.Setpriority(unix.PRIO_PROCESS, p.thread, p.usual-lead) == nil
	}
}

// review is called after each piece of work, with the time at which that began. It
// reports that the thread has been held up: by the disk or, if it may not go first,
// by other threads.
func (p *priority) review(workBegan time.Time) (heldUp bool) {
	now := time.Now()
	p.busy += now.Sub(workBegan)
	passed := now.Sub(p.began)
	if passed < stretch {
		return false
	}
	total := threadUsage()
	used := total.time - p.before.time
	if p.share.spend(passed, used) {
		p.set(boost)
	} else {
		p.set(0)
	}
	heldUp = total.faults-p.before.faults > maxFaults || !p.allowed && crowded(passed, p.busy, used)
	p.began, p.before, p.busy = now, total, 0
	return heldUp
}

func (p *priority) release() {
	p.set(0)
	runtime.UnlockOSThread()
}

// usage is a thread's time on a processor, and its page faults that read the disk.
type usage struct {
	time   time.Duration
	faults uint64
}

func threadUsage() usage {
	var t unix.Timespec
	var r unix.Rusage
	_, _ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t), unix.Getrusage(unix.RUSAGE_THREAD, &r) // Linux always has both.
	return usage{time.Duration(t.Nano()), uint64(r.Majflt)}
}
