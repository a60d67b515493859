package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// These are EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH, which flushes neither data nor journal.
const (
	shutdownRequest = 0x8004587d
	withoutFlush    = 2
)

// shutDown first makes sure that the folder is the root of a file system of its own.
func shutDown(root *os.File) error {
	var own, parent unix.Stat_t
	if err := errors.Join(unix.Fstat(int(root.Fd()), &own), unix.Stat(filepath.Dir(root.Name()), &parent)); err != nil {
		return err
	}
	if own.Dev == parent.Dev {
		return fmt.Errorf("nothing is mounted on %s", root.Name())
	}
	return unix.IoctlSetPointerInt(int(root.Fd()), shutdownRequest, withoutFlush)
}

func syncAll(root *os.File) error { return unix.Syncfs(int(root.Fd())) }
