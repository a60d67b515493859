package skewed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/testbed/clock"
)

func TestEachClockMovesAlone(t *testing.T) {
	const step = time.Minute
	if os.Getenv(clock.Variable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), clock.Variable+"="+filepath.Join(t.TempDir(), "clock"))
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	c, err := clock.Open(os.Getenv(clock.Variable))
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ wall, monotonic, wantWall, wantMonotonic time.Duration }{
		{wall: -step, wantWall: -step},
		{wall: step, wantWall: step},
		{monotonic: step, wantMonotonic: step},
		{monotonic: -step},
		{monotonic: step},
	} {
		before := time.Now()
		c.Move(tt.wall, tt.monotonic)
		after := time.Now()
		wall, monotonic := after.Round(0).Sub(before), after.Sub(before)
		if wall.Round(step) != tt.wantWall || monotonic.Round(step) != tt.wantMonotonic || monotonic < 0 {
			t.Errorf("%+v moved the wall clock by %s and the monotonic one by %s", tt, wall, monotonic)
		}
	}
}
