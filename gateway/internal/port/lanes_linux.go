package port

import (
	"context"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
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
//
// The socket leaves Go's poller meanwhile, which would be woken by every request
// too, at a cost of a sixth of the throughput. Only closing a net.Conn does that, so
// the lane gets a duplicate, and a new net.Conn is made from it afterwards.
func (ls *lanes) serve(c *conn, p []byte) (n int, unsent []byte, err error) {
	if len(ls.all) == 0 {
		return 0, nil, nil
	}
	l := ls.all[ls.next.Add(1)%uint32(len(ls.all))]
	if !l.open() {
		return 0, nil, nil
	}
	fd, ok := duplicate(c.Conn)
	if !ok {
		return 0, nil, nil
	}
	g := &guest{conn: c, fd: fd, in: p, left: make(chan struct{})}
	// A shutdown wakes the lane, and leaves the descriptor's number taken.
	if c.lend(func() { _ = unix.Shutdown(fd, unix.SHUT_RDWR) }) {
		l.host(g)
	} else {
		g.err = net.ErrClosed
	}
	file := os.NewFile(uintptr(fd), "")
	defer file.Close()
	var socket net.Conn
	if g.err == nil {
		socket, g.err = net.FileConn(file)
	}
	if c.reclaim(socket); g.err != nil {
		return 0, nil, g.err
	}
	return g.n, g.unsent, nil
}

func duplicate(socket net.Conn) (fd int, ok bool) {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return 0, false
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return 0, false
	}
	failed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, failed == nil && err == nil
}

// lend closes the socket, of which the caller has a duplicate, and has interrupt
// call cut in its place. It reports false if the connection was interrupted before.
func (c *conn) lend(cut func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.Conn.Close()
	c.cutLent = cut
	return !c.interrupted
}

// reclaim ends a loan. With no socket the connection stays closed.
func (c *conn) reclaim(socket net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cutLent = nil; socket == nil {
		return
	}
	if c.Conn = socket; c.interrupted {
		_ = socket.Close()
	}
}
