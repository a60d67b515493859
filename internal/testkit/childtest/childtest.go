// Package childtest holds what every test needs that starts another program.
package childtest

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// EndWithParent returns the attributes of a process that is sent a signal when this
// one ends, even by a kill, a panic or a timeout. Only Linux can do that.
func EndWithParent(signal syscall.Signal) *syscall.SysProcAttr { return endWithParent(signal) }

// Environment is this process's, without settings meant for another installation.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "JETLINK_") || strings.HasPrefix(v, "NATS_")
	})
}

// Required reports whether a missing program fails its tests, as it does in CI.
func Required() bool { return os.Getenv("JETLINK_TEST_REQUIRE") == "1" }

// Missing skips a test for want of a program, or fails it if programs are Required.
func Missing(t testing.TB, message string) {
	t.Helper()
	if Required() {
		t.Fatal(message)
	}
	t.Skip(message)
}
