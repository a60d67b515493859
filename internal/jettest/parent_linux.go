package jettest

import (
	"os/exec"
	"syscall"
)

// DieWithParent keeps a process from outliving a test that is killed or panics.
func DieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
