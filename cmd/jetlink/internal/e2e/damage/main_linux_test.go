package damage

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/childtest"
	"github.com/jetlink/jetlink/internal/testkit/jettest"
)

var (
	casesFlag = flag.Int("cases", 0, "damage every file in every way, run at least this many cases, and run the mutants")
	seedFlag  = flag.Uint64("seed", 0, "the seed of the cases; by default 1, or with -cases a random one")
)

func long() bool { return *casesFlag > 0 }

// sharedDir holds what the tests share. Every user may enter it.
var sharedDir string

func TestMain(m *testing.M) {
	// A refusal is mostly waiting, so more cases than there are cores can overlap.
	err := flag.Set("test.parallel", "4")
	flag.Parse()
	if err == nil {
		sharedDir, err = os.MkdirTemp("", "jetlink-damage-")
	}
	if err == nil {
		err = os.Chmod(sharedDir, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	_ = os.RemoveAll(sharedDir) // A leftover folder fails no test.
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newService returns a service on a data folder, which has not started.
func newService(t *testing.T, data string) *jettest.Server {
	return jettest.New(t, jettest.Options{Data: data, Args: []string{"--base-url", "https://s.example", "--retire-after", "0s", "--miss-rate", "0"}})
}

// lockOut keeps a service from reading one of its files. Root reads anything, so
// then the service runs as another user, who gets all but that file.
func lockOut(t *testing.T, s *jettest.Server, path string) {
	if os.Getuid() != 0 {
		must(t, os.Chmod(path, 0))
		t.Cleanup(func() { _ = os.Chmod(path, 0o700) }) // It may have been replaced.
		return
	}
	if _, err := exec.LookPath("setpriv"); err != nil {
		childtest.Missing(t, "setpriv, of util-linux, is not installed")
	}
	const nobody = 65534
	must(t, filepath.WalkDir(s.Data, func(other string, _ os.DirEntry, err error) error {
		if err != nil || other == path {
			return err
		}
		return os.Chown(other, nobody, nobody)
	}))
	must(t, os.Chmod(path, 0o700))
	binary := filepath.Join(filepath.Dir(s.Data), "jetlink")
	if os.Link(s.Options.Binary, binary) != nil {
		// Were the copy open here, another test's child could keep it open, and Linux would not run it.
		must(t, exec.CommandContext(t.Context(), "install", s.Options.Binary, binary).Run())
	}
	s.Options.Binary = binary
	s.Options.Wrap = []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=keep"}
}
