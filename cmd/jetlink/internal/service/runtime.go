package service

import (
	"os"
	"runtime"
)

// heapFloor is counted by the collector as live, so that a small store does not
// collect many times a second under writes. Its pages are never touched.
const heapFloor = 64 << 20

// tuneRuntime adjusts the Go runtime where the operator has not, and returns what
// undoes it.
func tuneRuntime(roles Roles) (undo func()) {
	var floor []byte
	if (roles.API || roles.Projector) && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		floor = make([]byte, heapFloor)
	}
	return func() { runtime.KeepAlive(floor) }
}
