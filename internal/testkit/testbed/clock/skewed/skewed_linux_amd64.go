package skewed

import (
	"os"

	"github.com/jetlink/jetlink/internal/testkit/testbed/clock"
)

// install has the runtime add the offsets to what it reads, and reports whether it could.
// The monotonic clock goes on from where it is, whatever its offset is at first.
func install(offsets *clock.Clock, firstMonotonicOffset int64) bool

func init() {
	path := os.Getenv(clock.Variable)
	if path == "" {
		return
	}
	offsets, err := clock.Open(path)
	if err != nil {
		panic(err)
	}
	if !install(offsets, int64(offsets.MonotonicOffset())) {
		panic("the clocks cannot be skewed without a vDSO")
	}
}
