package cli

import (
	"strings"
	"testing"
)

func TestBytesAreLoggedWithTheirUnitOnceTheWorkIsLong(t *testing.T) {
	var log strings.Builder
	m := &meter{bar: (&app{Streams: Streams{Err: &log}}).byteProgress("Backing up")}
	if !m.bar.lastLine.IsZero() {
		t.Error("the wait before the first byte counts as work")
	}
	_, _ = m.Write(make([]byte, 200))
	m.bar.lastLine = m.bar.lastLine.Add(-progressLineEvery)
	_, _ = m.Write(make([]byte, 1300))
	if want := "Backing up: 1.5 kB\n"; log.String() != want {
		t.Errorf("got %q, want %q", log.String(), want)
	}
}
