//go:build unix

// Package clock sets the clocks of another process, which must have been built with the
// package skewed. The two share a file that holds how far each clock is off. The
// machine's own clocks never change.
package clock

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// Supported reports whether the package skewed works here.
const Supported = runtime.GOOS == "linux" && runtime.GOARCH == "amd64"

// Variable names the shared file in the process's environment.
const Variable = "TESTBED_CLOCK"

// Clock is the content of that file: nanoseconds to add, in the order of Linux's clock IDs.
type Clock struct{ wall, monotonic atomic.Int64 }

const fileSize = int(unsafe.Sizeof(Clock{}))

// Open maps a file, and makes it if need be. It stays mapped until this process ends.
func Open(path string) (*Clock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(int64(fileSize)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	shared, err := syscall.Mmap(int(file.Fd()), 0, fileSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return (*Clock)(unsafe.Pointer(&shared[0])), nil
}

// SetWall makes the wall clock wrong by so much.
func (c *Clock) SetWall(offset time.Duration) { c.wall.Store(int64(offset)) }

// Move moves each clock by so much. The monotonic one never goes back, but stands
// still until it has lost that time.
func (c *Clock) Move(wall, monotonic time.Duration) {
	c.wall.Add(int64(wall))
	c.monotonic.Add(int64(monotonic))
}

// MonotonicOffset returns the sum of that clock's moves.
func (c *Clock) MonotonicOffset() time.Duration { return time.Duration(c.monotonic.Load()) }
