package childtest_test

import (
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/childtest"
)

// listen listens for a moment, and returns on which port.
func listen(t *testing.T, port int) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestAReservedPortGoesOnlyToAServerThatAsksForIt(t *testing.T) {
	// Linux chooses among some 7,000 ports, so about 30 of the choices below would hit a free one of these.
	reserved := map[int]bool{}
	for range 100 {
		port, err := childtest.ReservePort()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(port.Close)
		reserved[listen(t, port.Number)] = true
	}
	for range 2000 {
		if port := listen(t, 0); reserved[port] {
			t.Fatalf("the system gave out port %d, which is reserved", port)
		}
	}
}

func TestAReservedPortIsFreeWhileChildrenStart(t *testing.T) {
	var children sync.WaitGroup
	defer children.Wait()
	children.Go(func() {
		for range 200 {
			_ = exec.Command(os.Args[0] + ".missing").Run() // Only the child finds that out.
		}
	})
	for range 500 {
		port, err := childtest.ReservePort()
		if err != nil {
			t.Fatal(err)
		}
		listen(t, port.Number)
		port.Close()
	}
}
