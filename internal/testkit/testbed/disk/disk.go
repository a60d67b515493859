// Package disk gives a test a file system whose power can be cut: ext4 in an image, on a
// loop device. That needs Linux and the right to mount. It touches no other file system.
package disk

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// size is that of the image, which is sparse.
const size = 2 << 30

// mountOptions leave as much unwritten as a program must expect: the journal is not
// committed every few seconds, and a rename does not flush the file for it.
const mountOptions = "loop,commit=600,noauto_da_alloc,noinit_itable"

// Disk is a mounted image. One goroutine at a time may use it.
type Disk struct {
	// Dir is where it is mounted. The image lies beside it.
	Dir     string
	mounted bool
}

// New makes a folder and mounts an empty disk on it. The caller closes it.
func New(dir string) (*Disk, error) {
	d := &Disk{Dir: dir}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(d.image(), nil, 0o600), os.Truncate(d.image(), size)); err != nil {
		return nil, err
	}
	if err := run("mkfs.ext4", "-q", "-m", "0", "-E", "lazy_itable_init,lazy_journal_init,nodiscard", d.image()); err != nil {
		return nil, err
	}
	return d, d.mount()
}

var available = sync.OnceValue(func() error {
	dir, err := os.MkdirTemp("", "jetlink-disk-")
	if err != nil {
		return err
	}
	d, err := New(filepath.Join(dir, "disk"))
	if err == nil {
		err = errors.Join(d.CutPower(), d.Close())
	}
	return errors.Join(err, os.RemoveAll(dir))
})

// Available returns why this machine cannot make a disk and cut its power, or nil.
func Available() error { return available() }

func (d *Disk) image() string { return d.Dir + ".img" }

func (d *Disk) mount() error {
	err := run("mount", "-t", "ext4", "-o", mountOptions, d.image(), d.Dir)
	d.mounted = err == nil
	return err
}

// CutPower drops every write that has not reached the image, and mounts that again.
// No file on the disk may be open.
func (d *Disk) CutPower() error {
	if err := d.control(shutDown); err != nil {
		return err
	}
	if err := d.Close(); err != nil {
		return err
	}
	return d.mount()
}

// Sync writes everything to the image.
func (d *Disk) Sync() error { return d.control(syncAll) }

// control refuses a disk that is not mounted, whose folder belongs to the machine's own file system.
func (d *Disk) control(call func(root *os.File) error) error {
	if !d.mounted {
		return fmt.Errorf("%s is not mounted", d.Dir)
	}
	// A child that was started meanwhile could keep the disk busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	root, err := os.Open(d.Dir)
	if err != nil {
		return err
	}
	return errors.Join(call(root), root.Close())
}

// Close unmounts the disk, which frees its loop device. It leaves the image.
func (d *Disk) Close() error {
	if !d.mounted {
		return nil
	}
	err := run("umount", d.Dir)
	d.mounted = err != nil
	return err
}

func run(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}
