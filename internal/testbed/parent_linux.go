package testbed

import "syscall"

// endWithParent keeps a process, even a paused one, from outliving a test that
// panics or times out.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
