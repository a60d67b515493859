package port

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// minBodyRate is the slowest upload that is let finish, in bytes a second.
	minBodyRate = 16 << 10
	// A connection that is closed with input unread is reset, which can destroy
	// the answer. So some more is read first.
	lingerTime  = time.Second
	lingerBytes = 32 << 20
)

type watchedListener struct {
	net.Listener
	watchdog *watchdog
	shortcut Shortcut
	lanes    *lanes
}

func (l watchedListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, patient(err)
	}
	c := &conn{Conn: socket, watchdog: l.watchdog, remote: socket.RemoteAddr(), phase: inHeaders, between: true, answerer: answerer{shortcut: l.shortcut}, lanes: l.lanes}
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
	// Conn is replaced after a stay in a lane. Other goroutines read it under mu.
	net.Conn
	remote   net.Addr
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
	// answerer may have no shortcut. answered is set while that waits for a further request.
	answerer answerer
	answered atomic.Bool
	lanes    *lanes

	mu          sync.Mutex
	interrupted bool
	// cutLent is set while a lane has the socket.
	cutLent func()
}

func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) socket() net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Conn
}

// interrupt ends the connection, wherever its socket is.
func (c *conn) interrupt() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.interrupted = true; c.cutLent != nil {
		c.cutLent()
		return nil
	}
	return c.Conn.Close()
}

func (c *conn) awaitRequest() { c.readBy.Store(c.watchdog.after(c.watchdog.timeouts.Idle)) }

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
		c.awaitRequest()
	} else if !c.between {
		return c.Conn.Read(p)
	}
	if c.between && c.answerer.shortcut != nil {
		n, err = c.readPastPlain(p)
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

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

func (c *conn) Close() error {
	if tcp, ok := c.socket().(halfCloser); ok && c.unread.Swap(false) && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.CopyN(io.Discard, tcp, lingerBytes)
	}
	c.watchdog.mu.Lock()
	delete(c.watchdog.conns, c)
	c.watchdog.mu.Unlock()
	return c.interrupt()
}
