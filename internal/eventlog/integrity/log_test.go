package integrity

import (
	"log/slog"
	"strings"
	"testing"
)

func loggingGuard() (*Guard, *strings.Builder) {
	g, logged := New(Config{Control: &ageing{}, Claims: &ageing{}}), &strings.Builder{}
	g.options.Logger = slog.New(slog.NewTextHandler(logged, nil))
	return g, logged
}

func TestARefusalThatEndsRaisesNoNewAlarm(t *testing.T) {
	g, logged := loggingGuard()
	l := g.Control()
	for _, step := range []struct {
		change          func(*note, *findings)
		refusal, logged string
	}{
		{func(_ *note, f *findings) { f.shortfall = 3 }, "lacks 3", "lacks 3"},
		{func(n *note, _ *findings) { n.Missing = 7 }, "lost entry 7", "lost entry 7"},
		{func(n *note, _ *findings) { n.Missing = 0 }, "lacks 3", ""},
		{func(_ *note, f *findings) { f.shortfall = 0 }, "", "whole again"},
	} {
		logged.Reset()
		var refusal string
		if err := l.update(step.change); err != nil {
			refusal = err.Error()
		}
		if !says(refusal, step.refusal) || !says(logged.String(), step.logged) {
			t.Errorf("the refusal is %q and the log has %q; want %q and %q", refusal, logged, step.refusal, step.logged)
		}
	}
}

func TestAReminderNamesEveryDamagedLog(t *testing.T) {
	g, logged := loggingGuard()
	_, _ = g.Control().lostEntry(7), g.Claims().lostEntry(9)
	logged.Reset()
	g.remind()
	if text := logged.String(); !says(text, "lost entry 7") || !says(text, "lost entry 9") {
		t.Errorf("the log has %q", text)
	}
}

// says reports whether a text has a part, or both are empty.
func says(text, part string) bool { return strings.Contains(text, part) && (part != "" || text == "") }
