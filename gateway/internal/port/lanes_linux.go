package port

import (
	"context"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
)

const maxLanes = 8

// lanes are threads that do nothing but answer the plain requests of busy
// connections. Go's scheduler knows no priority, so a redirect on a goroutine waits
// its turn behind creates, projectors and the collector. A thread can be put first.
type lanes struct {
	all  []*lane
	next atomic.Uint32
}

// newLanes leaves at least half of Go's processors to everything else.
func newLanes(shortcut Shortcut, logger *slog.Logger) *lanes {
	ls := &lanes{}
	for shortcut != nil && len(ls.all) < min(runtime.GOMAXPROCS(0)/2, runtime.NumCPU(), maxLanes) {
		l, err := newLane(shortcut)
		if err != nil {
			logger.Warn("redirects will be slower under load, for want of a thread of their own", "error", err)
			break
		}
		ls.all = append(ls.all, l)
	}
	return ls
}

func (ls *lanes) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, l := range ls.all {
		running.Go(func() { l.run(ctx) })
	}
	running.Wait()
}

// serve lends a connection to a lane until it has read something else than a plain
// request into p, or has a response that the socket did not take at once. It returns
// nothing if the connection cannot be lent.
func (ls *lanes) serve(c *conn, p []byte) (n int, unsent []byte, err error) {
	if len(ls.all) == 0 {
		return 0, nil, nil
	}
	l := ls.all[ls.next.Add(1)%uint32(len(ls.all))]
	if !l.open() {
		return 0, nil, nil
	}
	fd, ok := c.lend()
	if !ok {
		return 0, nil, nil
	}
	g := &guest{conn: c, fd: fd, in: p, left: make(chan struct{})}
	if l.host(g); !c.reclaim(fd) {
		return 0, nil, net.ErrClosed
	}
	return g.n, g.unsent, g.err
}
