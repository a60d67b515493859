package childtest_test

import (
	"net"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/childtest"
)

func TestAReservedPortGoesOnlyToAServerThatAsksForIt(t *testing.T) {
	listen := func(port int) int {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		return listener.Addr().(*net.TCPAddr).Port
	}
	// Linux chooses among some 7,000 ports, so about 30 of the choices below would hit a free one of these.
	reserved := map[int]bool{}
	for range 100 {
		port, err := childtest.ReservePort()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(port.Close)
		reserved[listen(port.Number)] = true
	}
	for range 2000 {
		if port := listen(0); reserved[port] {
			t.Fatalf("the system gave out port %d, which is reserved", port)
		}
	}
}
