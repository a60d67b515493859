package port

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// tick is the watchdog's period, and so the precision of every time-out.
	tick = 250 * time.Millisecond
	// minBodyRate is the slowest upload that is let finish, in bytes a second.
	minBodyRate = 16 << 10
	// A connection that is closed with input unread is reset, which can destroy
	// the answer. So some more is read first.
	lingerTime  = time.Second
	lingerBytes = 32 << 20
)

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
			_ = c.Conn.Close()
		}
	}
}

func (w *watchdog) closeAll() { w.interrupt(func(*conn) bool { return true }) }

func (w *watchdog) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.conns)
}

type watchedListener struct {
	net.Listener
	watchdog *watchdog
	shortcut Shortcut
}

func (l watchedListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, patient(err)
	}
	c := &conn{Conn: socket, watchdog: l.watchdog, phase: inHeaders, between: true}
	c.shortcut = newShortcut(c, l.shortcut)
	c.readBy.Store(l.watchdog.after(l.watchdog.timeouts.Request))
	l.watchdog.mu.Lock()
	defer l.watchdog.mu.Unlock()
	l.watchdog.conns[c] = struct{}{}
	return c, nil
}

// patient marks a shortage of file descriptors or memory as a time-out, the one
// failure after which fasthttp goes on accepting.
func patient(err error) error {
	if temporary, ok := err.(interface{ Temporary() bool }); ok && temporary.Temporary() {
		return shortageError{err}
	}
	return err
}

type shortageError struct{ error }

func (shortageError) Timeout() bool   { return true }
func (shortageError) Temporary() bool { return true }

type phase uint8

const (
	idle phase = iota
	inHeaders
	inHandler
)

// conn is a client's connection. Its plain fields belong to the goroutine that
// serves it.
type conn struct {
	net.Conn
	watchdog *watchdog
	// readBy and writeBy are times on the watchdog's clock; zero means none.
	readBy, writeBy atomic.Int64
	// unread is set while the client may still be sending a request.
	unread atomic.Bool
	phase  phase
	// owing is set while an earlier answer may still be in fasthttp's buffer.
	owing bool
	// between is set while fasthttp holds no byte of a request or an answer.
	between bool
	// shortcut may be nil. answered is set while it waits for a further request.
	shortcut *shortcut
	answered atomic.Bool
}

func noteState(socket net.Conn, state fasthttp.ConnState) {
	if c, ok := socket.(*conn); ok && (state == fasthttp.StateIdle || state == fasthttp.StateActive) {
		c.between = state == fasthttp.StateIdle
	}
}

func connOf(ctx *fasthttp.RequestCtx) *conn {
	c, _ := ctx.Conn().(*conn) // The listener makes no other kind.
	return c
}

func (c *conn) Read(p []byte) (n int, err error) {
	if c.phase == idle {
		c.readBy.Store(c.watchdog.after(c.watchdog.timeouts.Idle))
	} else if !c.between {
		return c.Conn.Read(p)
	}
	if c.between && c.shortcut != nil {
		n, err = c.shortcut.read(p)
	} else {
		n, err = c.Conn.Read(p)
	}
	c.phase = inHeaders
	c.readBy.Store(c.watchdog.after(c.watchdog.timeouts.Request))
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.owing = false
	c.writeBy.Store(c.watchdog.after(c.watchdog.timeouts.Write))
	n, err := c.Conn.Write(p)
	c.writeBy.Store(0)
	return n, err
}

func (c *conn) beginRequest(contentLength int) {
	c.phase = inHandler
	c.readBy.Store(0)
	if unread := contentLength > 0 || contentLength == -1; unread != c.unread.Load() {
		c.unread.Store(unread)
	}
}

func (c *conn) endRequest() { c.phase, c.owing = idle, true }

func (c *conn) Close() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok && c.unread.Swap(false) && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.CopyN(io.Discard, tcp, lingerBytes)
	}
	c.watchdog.mu.Lock()
	delete(c.watchdog.conns, c)
	c.watchdog.mu.Unlock()
	return c.Conn.Close()
}
