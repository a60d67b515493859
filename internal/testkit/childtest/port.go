package childtest

import (
	"errors"
	"net"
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
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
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
