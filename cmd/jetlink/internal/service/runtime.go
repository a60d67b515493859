package service

import (
	"os"
	"runtime"
)

// heapFloor is counted by the collector as live, so that a small store does not
// collect many times a second under writes. Its pages are never touched.
const heapFloor = 64 << 20

// spareProcs is added to the processors of a machine that has no more than
// fewProcs. Go lets a projector's transaction hold one for 10 ms at a time, and
// requests and syncs would queue behind it; the kernel puts them first.
const spareProcs, fewProcs = 2, 4

// tuneRuntime adjusts the Go runtime where the operator has not, and returns what
// undoes it.
func tuneRuntime(roles Roles) (undo func()) {
	var floor []byte
	if (roles.API || roles.Projector) && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		floor = make([]byte, heapFloor)
	}
	if procs := runtime.GOMAXPROCS(0); roles.Projector && os.Getenv("GOMAXPROCS") == "" && procs <= fewProcs {
		runtime.GOMAXPROCS(procs + spareProcs)
	}
	return func() {
		runtime.KeepAlive(floor)
		runtime.SetDefaultGOMAXPROCS()
	}
}
