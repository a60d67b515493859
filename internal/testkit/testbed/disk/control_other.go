//go:build !linux

package disk

import (
	"errors"
	"os"
)

func shutDown(*os.File) error { return errors.ErrUnsupported }
func syncAll(*os.File) error  { return errors.ErrUnsupported }
