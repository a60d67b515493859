package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/testbed/disk"
)

func TestAPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	if err := disk.Available(); err != nil {
		t.Skipf("skipped: this machine cannot cut a disk's power: %v", err)
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d, err := disk.New(filepath.Join(t.TempDir(), "disk"))
	must(err)
	t.Cleanup(func() { must(d.Close()) })
	file, err := os.Create(filepath.Join(d.Dir, "file"))
	must(err)
	_, err = file.WriteString("synced")
	must(errors.Join(err, file.Sync()))
	_, err = file.WriteString(", and not")
	must(errors.Join(err, file.Close(), d.CutPower()))
	if left, err := os.ReadFile(file.Name()); string(left) != "synced" {
		t.Errorf("the file holds %q: %v", left, err)
	}
}
