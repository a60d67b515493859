package childtest

import (
	"errors"
	"fmt"
	"net"
	"time"
)

// Port is a loopback port on which nothing listens, and which the system gives to no
// other socket until Close. An open connection holds it. A server can listen beside
// that, as it does beside the connections of its last run.
type Port struct {
	Number           int
	dialed, accepted net.Conn
}

// ReservePort has the system choose a port.
func ReservePort() (*Port, error) {
	port, err := holdPort()
	if err != nil {
		return nil, err
	}
	if err := AwaitClosed(port.Number); err != nil {
		port.Close()
		return nil, err
	}
	return port, nil
}

func holdPort() (*Port, error) {
	listener, err := net.ListenTCP("tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	address := listener.Addr().(*net.TCPAddr)
	dialed, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		return nil, err
	}
	accepted, err := listener.Accept()
	if err != nil {
		return nil, errors.Join(err, dialed.Close())
	}
	return &Port{Number: address.Port, dialed: dialed, accepted: accepted}, nil
}

// Close gives the port back.
func (p *Port) Close() {
	// The end that closes first lingers, so that is the one on another port.
	_, _ = p.dialed.Close(), p.accepted.Close()
}

// AwaitClosed waits until a loopback port whose listener this process has closed can be
// listened on again. A child that another test is starting has a copy of every socket,
// until it has loaded its program.
func AwaitClosed(port int) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !accepts(port) {
			return nil
		}
	}
	return fmt.Errorf("port %d is still open a minute after it was closed", port)
}

func accepts(port int) bool {
	conn, err := net.DialTCP("tcp", nil, loopback(port))
	if err == nil {
		_ = conn.Close() // Nothing was sent.
	}
	return err == nil
}

func loopback(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }
