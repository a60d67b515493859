package port

import (
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lend takes the socket out of Go's poller, which would be woken by every request
// too, at a cost of a sixth of the throughput. Only closing a net.Conn does that, so
// the caller gets a duplicate of its descriptor, and gives that to reclaim.
func (c *conn) lend() (fd int, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fd, ok = duplicate(c.Conn); ok {
		_ = c.Conn.Close()
		// A shutdown wakes the lane, and leaves the descriptor's number taken.
		c.cutLent = func() { _ = unix.Shutdown(fd, unix.SHUT_RDWR) }
	}
	return fd, ok
}

// reclaim ends a loan, and reports false if the connection was interrupted meanwhile.
func (c *conn) reclaim(fd int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cutLent, c.Conn = nil, fileSocket{os.NewFile(uintptr(fd), "socket"), c.LocalAddr(), c.remote}
	if c.interrupted {
		_ = c.Conn.Close()
	}
	return !c.interrupted
}

func duplicate(socket net.Conn) (fd int, ok bool) {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return 0, false
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return 0, false
	}
	failed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, failed == nil && err == nil
}

// fileSocket is a socket that is back from a lane. net.FileConn would need another
// descriptor, and could fail with a request already read.
type fileSocket struct {
	*os.File
	local, remote net.Addr
}

func (s fileSocket) LocalAddr() net.Addr  { return s.local }
func (s fileSocket) RemoteAddr() net.Addr { return s.remote }

func (s fileSocket) CloseWrite() error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	if failed := raw.Control(func(fd uintptr) { err = unix.Shutdown(int(fd), unix.SHUT_WR) }); failed != nil {
		return failed
	}
	return err
}
