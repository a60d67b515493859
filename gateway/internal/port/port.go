// Package port owns the HTTP port: fasthttp, the bounds on connections and slow
// clients, the client's real address, a bridge to net/http handlers, and a
// shortcut for the plainest requests, with threads of its own. It knows no route.
package port

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	maxConnections = 32_768
	maxHeaderBytes = 16 << 10
	// prefetchBytes bounds the body that is read before a handler asks for it.
	prefetchBytes = 8 << 10
)

// Timeouts bounds the waits for a client. A zero field means its default.
type Timeouts struct {
	// Idle is the wait for the next request on a connection, 2 minutes.
	Idle time.Duration
	// Request is the wait for a request's headers, 10 s. A body gets as long
	// again, and another second for every 16 KiB that has come.
	Request time.Duration
	// Write is the wait for a client to take one write, 30 s.
	Write time.Duration
	// Shutdown is the wait for the requests in flight at the end, 15 s.
	Shutdown time.Duration
}

// Config is what a server needs.
type Config struct {
	Handler fasthttp.RequestHandler
	// Shortcut is optional. It must answer as Handler would.
	Shortcut Shortcut
	// TrustedProxies are the peers whose X-Forwarded-For counts.
	TrustedProxies []netip.Prefix
	Timeouts       Timeouts
	Logger         *slog.Logger
}

// Server answers on one listener.
type Server struct {
	cfg   Config
	conns *watchdog
	// largeBodies is the bytes that requests in progress have read of such bodies.
	largeBodies atomic.Int64
	// closing ends when shutdown begins, and closed when its time is up.
	closing, closed context.Context
	begin, finish   context.CancelFunc
}

// New returns a server that does nothing until Serve.
func New(cfg Config) *Server {
	s := &Server{cfg: cfg, conns: newWatchdog(cfg.Timeouts)}
	s.closing, s.begin = context.WithCancel(context.Background())
	s.closed, s.finish = context.WithCancel(context.Background())
	return s
}

// Serve answers until the context ends. It then ends the streamed responses, lets
// other requests finish, and returns when no handler is running.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &fasthttp.Server{
		Handler: s.handle, ErrorHandler: refuse, ConnState: noteState, Logger: libraryLog{s.cfg.Logger},
		Concurrency: maxConnections, ReadBufferSize: maxHeaderBytes, MaxRequestBodySize: prefetchBytes,
		StreamRequestBody: true, DisablePreParseMultipartForm: true, LazyRequestTime: true,
		NoDefaultServerHeader: true, NoDefaultContentType: true, SecureErrorLogMessage: true, CloseOnShutdown: true,
	}
	var background sync.WaitGroup
	defer background.Wait()
	defer s.finish()
	background.Go(func() { s.conns.run(s.closed) })
	shortcut := s.containedShortcut()
	lanes := newLanes(shortcut, s.cfg.Logger)
	background.Go(func() { lanes.run(s.closed) })
	served := make(chan error, 1)
	go func() { served <- server.Serve(watchedListener{listener, s.conns, shortcut, lanes}) }()
	select {
	case err := <-served:
		return fmt.Errorf("accept connections: %w", errors.Join(err, listener.Close()))
	case <-ctx.Done():
	}
	s.begin()
	_ = listener.Close() // In case fasthttp has not taken it yet.
	// fasthttp has seen none of these connections' requests, and would wait for a first.
	s.conns.interrupt(func(c *conn) bool { return c.answered.Load() })
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.conns.timeouts.Shutdown)
	defer cancel()
	if errors.Is(server.ShutdownWithContext(grace), context.DeadlineExceeded) {
		s.cfg.Logger.Warn("cutting off the requests that did not finish in time")
		s.finish()
		s.conns.closeAll()
	}
	<-served
	// A handler whose context has ended returns at once; this only awaits that.
	for deadline := time.Now().Add(5 * time.Second); s.conns.count() > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

func (s *Server) handle(ctx *fasthttp.RequestCtx) {
	c := connOf(ctx)
	c.beginRequest(ctx.Request.Header.ContentLength())
	defer s.endRequest(ctx, c)
	s.cfg.Handler(ctx)
}

func (s *Server) endRequest(ctx *fasthttp.RequestCtx, c *conn) {
	if cause := recover(); cause != nil {
		s.cfg.Logger.Error("a handler panicked", "cause", cause, "stack", string(debug.Stack()))
		ctx.Response.Reset()
		plain(ctx, fasthttp.StatusInternalServerError, "an unexpected error occurred")
	}
	c.endRequest()
}

// containedShortcut leaves a request that causes a panic to the handler, which
// reports it. Once shutdown begins it leaves them all, so that clients are told.
func (s *Server) containedShortcut() Shortcut {
	if s.cfg.Shortcut == nil {
		return nil
	}
	return func(dst []byte, request *Plain, now time.Time) []byte {
		defer func() { _ = recover() }()
		if s.closing.Err() != nil {
			return nil
		}
		return s.cfg.Shortcut(dst, request, now)
	}
}

// refuse answers a request that cannot be parsed.
func refuse(ctx *fasthttp.RequestCtx, err error) {
	connOf(ctx).unread.Store(true)
	if _, tooLong := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLong {
		plain(ctx, fasthttp.StatusRequestHeaderFieldsTooLarge, "the request's line and headers are over 16 KiB")
		return
	}
	plain(ctx, fasthttp.StatusBadRequest, "the request is not valid HTTP/1.1")
}

func plain(ctx *fasthttp.RequestCtx, status int, text string) {
	ctx.SetStatusCode(status)
	ctx.SetContentType("text/plain; charset=utf-8")
	ctx.Response.Header.Set("Cache-Control", "no-store")
	ctx.SetBodyString(text + "\n")
}

// libraryLog keeps fasthttp's remarks at debug level: any client can cause them.
type libraryLog struct{ logger *slog.Logger }

func (l libraryLog) Printf(format string, args ...any) {
	if l.logger.Enabled(context.Background(), slog.LevelDebug) {
		l.logger.Debug(fmt.Sprintf(format, args...), "component", "http")
	}
}
