package port

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// tick is the watchdog's period, and so the precision of every time-out.
const tick = 250 * time.Millisecond

// watchdog closes connections whose client is too slow. Setting a real deadline
// three times a request would cost a twentieth of a redirect; here a connection
// only notes a time on a coarse clock.
type watchdog struct {
	timeouts Timeouts
	// now is the length of the ticks so far.
	now atomic.Int64

	mu    sync.Mutex
	conns map[*conn]struct{}
}

func newWatchdog(t Timeouts) *watchdog {
	t.Idle, t.Request = cmp.Or(t.Idle, 2*time.Minute), cmp.Or(t.Request, 10*time.Second)
	t.Write, t.Shutdown = cmp.Or(t.Write, 30*time.Second), cmp.Or(t.Shutdown, 15*time.Second)
	return &watchdog{timeouts: t, conns: map[*conn]struct{}{}}
}

func (w *watchdog) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// The clock counts ticks, so a pause of the process is not held against clients.
		now := w.now.Add(int64(tick))
		w.interrupt(func(c *conn) bool {
			readBy, writeBy := c.readBy.Load(), c.writeBy.Load()
			return readBy != 0 && now > readBy || writeBy != 0 && now > writeBy
		})
	}
}

func (w *watchdog) after(d time.Duration) int64 { return w.now.Load() + int64(d+tick) }

// interrupt closes sockets. Their goroutines then fail, and call Close.
func (w *watchdog) interrupt(due func(*conn) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c := range w.conns {
		if due(c) {
			_ = c.interrupt()
		}
	}
}

func (w *watchdog) closeAll() { w.interrupt(func(*conn) bool { return true }) }

func (w *watchdog) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.conns)
}
