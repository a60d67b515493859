//go:build unix

package testbed

import (
	"errors"
	"io"
	"net"
	"strconv"

	"github.com/jetlink/jetlink/internal/testkit/childtest"
)

// Blocks lie below the ports that systems hand out by themselves, so nobody else
// is given the port of a process while it is down.
const (
	firstBlock = 21000
	lastBlock  = 29000
	blockSize  = 32
)

// Ports is a block of loopback ports. Listening on its first keeps other
// testbeds out of the rest.
type Ports struct {
	holder    net.Listener
	next, end int
}

// ReservePorts finds a block in which every port is free. The caller closes it.
func ReservePorts() (*Ports, error) {
	for base := firstBlock; base < lastBlock; base += blockSize {
		holder, err := listen(base)
		if err != nil {
			continue
		}
		p := &Ports{holder: holder, next: base + 1, end: base + blockSize}
		if p.free() {
			return p, nil
		}
		p.Close()
	}
	return nil, errors.New("no block of loopback ports is free")
}

func (p *Ports) free() bool {
	for port := p.next; port < p.end; port++ {
		probe, err := listen(port)
		if err != nil {
			return false
		}
		discard(probe)
		if childtest.AwaitClosed(port) != nil {
			return false
		}
	}
	return true
}

// Take returns an address that has not been taken before.
func (p *Ports) Take() string {
	if p.next++; p.next > p.end {
		panic("testbed: more processes than a block has ports")
	}
	return loopback(p.next - 1)
}

// Close gives the block back.
func (p *Ports) Close() { discard(p.holder) }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func listen(port int) (net.Listener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
}

// discard closes something whose state no longer matters.
func discard(c io.Closer) { _ = c.Close() }
