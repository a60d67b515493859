package port

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A lane closes for a recess when it is held up. Its guests then do better on
// goroutines, which wait for the disk side by side, and get many threads' shares.
const recess, forever = 10 * time.Second, 100 * 365 * 24 * time.Hour

// lane answers its guests' plain requests on one thread, with a poller of its own.
type lane struct {
	// stop is an eventfd that ends the wait on poller.
	poller, stop int
	answerer     answerer
	// in serves every guest, and so stays in the processor's cache.
	in []byte

	mu sync.Mutex
	// guests is by descriptor.
	guests  map[int32]*guest
	opensAt time.Time
}

// guest is a connection in a lane. Its goroutine waits until left is closed.
type guest struct {
	conn *conn
	fd   int
	left chan struct{}

	// It leaves with n bytes in in, or with unsent, or with err.
	in     []byte
	n      int
	unsent []byte
	err    error
}

func newLane(shortcut Shortcut) (l *lane, err error) {
	l = &lane{answerer: answerer{shortcut: shortcut}, in: make([]byte, maxHeaderBytes), guests: map[int32]*guest{}}
	if l.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	if l.stop, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		return nil, errors.Join(err, unix.Close(l.poller))
	}
	if err = l.watch(l.stop); err != nil {
		return nil, errors.Join(err, unix.Close(l.poller), unix.Close(l.stop))
	}
	return l, nil
}

func (l *lane) watch(fd int) error {
	return unix.EpollCtl(l.poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// host returns when the guest has left, or at once if it cannot be taken.
func (l *lane) host(g *guest) {
	l.mu.Lock()
	if time.Now().Before(l.opensAt) || l.watch(g.fd) != nil {
		l.mu.Unlock()
		return
	}
	l.guests[int32(g.fd)] = g
	l.mu.Unlock()
	<-g.left
}

func (l *lane) guest(fd int32) *guest {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.guests[fd]
}

func (l *lane) open() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !time.Now().Before(l.opensAt)
}

// dismiss sends some guests back to their goroutines.
func (l *lane) dismiss(guests ...*guest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, g := range guests {
		_ = unix.EpollCtl(l.poller, unix.EPOLL_CTL_DEL, g.fd, nil) // It is open, and was added.
		delete(l.guests, int32(g.fd))
		close(g.left)
	}
}

// close dismisses every guest, and takes no other for some time.
func (l *lane) close(d time.Duration) {
	l.mu.Lock()
	l.opensAt = time.Now().Add(d)
	guests := slices.Collect(maps.Values(l.guests))
	l.mu.Unlock()
	l.dismiss(guests...)
}

// run serves until the context ends, and then sends the guests back.
func (l *lane) run(ctx context.Context) {
	var polling sync.WaitGroup
	polling.Go(l.poll)
	<-ctx.Done()
	_, _ = unix.Write(l.stop, []byte{1, 1, 1, 1, 1, 1, 1, 1}) // Any count but zero will do.
	polling.Wait()
	_, _ = unix.Close(l.poller), unix.Close(l.stop)
}

func (l *lane) poll() {
	defer l.close(forever)
	priority := goFirst()
	defer priority.release()
	for events := make([]unix.EpollEvent, 256); ; {
		n, err := unix.EpollWait(l.poller, events, -1)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		began := time.Now()
		for _, e := range events[:max(n, 0)] {
			if int(e.Fd) == l.stop {
				return
			}
			if g := l.guest(e.Fd); !l.exchange(g) {
				l.dismiss(g)
			}
		}
		if priority.review(began) {
			l.close(recess)
		}
	}
}

// exchange reads from a guest that is ready, and reports whether it may stay.
func (l *lane) exchange(g *guest) bool {
	n, errno := transfer(unix.SYS_RECVFROM, g.fd, l.in[:min(len(l.in), len(g.in))], 0)
	switch {
	case errno == unix.EAGAIN:
		return true
	case errno != 0:
		g.err = errno
		return false
	case n == 0:
		g.err = io.EOF
		return false
	}
	response := l.answerer.answer(l.in[:n])
	if response == nil {
		g.n = copy(g.in, l.in[:n])
		return false
	}
	g.conn.awaitRequest()
	sent, _ := transfer(unix.SYS_SENDTO, g.fd, response, unix.MSG_NOSIGNAL) // Writing the rest meets the error again.
	if sent < len(response) {
		g.unsent = bytes.Clone(response[sent:])
	}
	return g.unsent == nil
}

// transfer never blocks, so the scheduler need not be told of it.
func transfer(call uintptr, fd int, data []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), flags|unix.MSG_DONTWAIT, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}
