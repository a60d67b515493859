//go:build !linux

package jettest

import "os/exec"

// DieWithParent does nothing on this system.
func DieWithParent(*exec.Cmd) {}
