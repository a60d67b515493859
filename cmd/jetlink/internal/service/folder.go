package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// What a data folder holds.
const (
	lockFile     = "lock"
	adminKeyFile = "admin.key"
	// storeIDFile says that the embedded store was created, so that its loss is
	// never taken for a first start.
	storeIDFile = "store.id"
	natsDir     = "nats"
	resolverDir = "resolver"
)

// Folder is a data folder that this process has to itself.
type Folder struct {
	dir  string
	lock *flock.Flock
}

// LockFolder creates a data folder if need be, and refuses one that another
// process has. The lock ends with the process, however that ends.
func LockFolder(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	f := &Folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another jetlink process is using the data folder %s; stop it, or give this one its own --data", dir)
	}
	return f, nil
}

// Path returns the path of something in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.dir, name) }

// read returns a file's content, or "" if there is no such file.
func (f *Folder) read(name string) (string, error) {
	data, err := os.ReadFile(f.Path(name))
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

// Close lets other processes have the folder.
func (f *Folder) Close() error { return f.lock.Unlock() }
