package port

import (
	"io"
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// shortcut answers a connection's plain requests while fasthttp waits for its next
// one, and returns the first bytes that are anything else.
//
// Most of a redirect's cost is the kernel's. Go's own Read tries the socket before
// it waits, which between a response and the next request is nearly always a
// wasted call. Here the whole exchange runs within one RawConn.Read, so no
// readiness is lost between requests, and the socket is read only when it is ready.
type shortcut struct {
	conn   *conn
	answer Shortcut
	raw    syscall.RawConn
	// ready is onReady, bound once.
	ready   func(fd uintptr) bool
	request Plain
	out     []byte

	// These belong to one call of read.
	in     []byte
	n      int
	unsent []byte
	err    error
}

func newShortcut(c *conn, answer Shortcut) *shortcut {
	tcp, ok := c.Conn.(*net.TCPConn)
	if !ok || answer == nil {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	s := &shortcut{conn: c, answer: answer, raw: raw}
	s.ready = s.onReady
	return s
}

func (s *shortcut) read(p []byte) (int, error) {
	defer s.conn.answered.Store(false)
	for s.in, s.n, s.err = p, 0, nil; ; {
		if err := s.raw.Read(s.ready); err != nil {
			return 0, err
		}
		if s.n > 0 || s.err != nil {
			return s.n, s.err
		}
		if len(s.unsent) > 0 {
			if _, err := s.conn.Write(s.unsent); err != nil {
				return 0, err
			}
			s.unsent = nil
		}
	}
}

// onReady returns false to wait until the socket is ready again.
func (s *shortcut) onReady(fd uintptr) bool {
	n, errno := transfer(unix.SYS_RECVFROM, fd, s.in, 0)
	switch {
	case errno == unix.EAGAIN:
		return false
	case errno != 0:
		s.err = errno
		return true
	case n == 0:
		s.err = io.EOF
		return true
	}
	var response []byte
	// A full buffer may have left more in the socket, of which no news will come.
	if n < len(s.in) && s.request.read(s.in[:n]) {
		response = s.answer(s.out[:0], &s.request, time.Now())
	}
	if response == nil {
		s.n = n
		return true
	}
	s.out = response
	dog := s.conn.watchdog
	s.conn.readBy.Store(dog.after(dog.timeouts.Idle))
	sent, _ := transfer(unix.SYS_SENDTO, fd, response, unix.MSG_NOSIGNAL) // Write meets the error again.
	s.unsent = response[sent:]
	// After its first request a client may already have hung up, so that one is
	// followed by a read. A later one that does so is left to the idle time-out.
	if !s.conn.answered.Load() {
		s.conn.answered.Store(true)
		return true
	}
	return len(s.unsent) > 0
}

// transfer never blocks, so the scheduler need not be told of it.
func transfer(call, fd uintptr, data []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), flags, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}
