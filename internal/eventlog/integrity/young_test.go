package integrity

import (
	"context"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/eventlog"
)

const (
	life       = 24 * time.Hour
	entryEvery = 10 * time.Minute
)

// ageing is a stream whose clock a test sets. It stores an entry every ten minutes.
type ageing struct {
	Stream
	began   time.Time
	elapsed time.Duration
}

func (a *ageing) Name() string                          { return "claims" }
func (a *ageing) Floor(context.Context) (uint64, error) { return 0, nil }

func (a *ageing) State(context.Context) (State, error) { return a.keeping(life), nil }

// keeping returns the state of a server that has only the entries below some age.
func (a *ageing) keeping(age time.Duration) State {
	first, last := uint64(max(a.elapsed-age, 0)/entryEvery)+1, uint64(a.elapsed/entryEvery)
	return State{Bounds: eventlog.Bounds{First: first, Last: last, Count: last + 1 - first}, MaxAge: life, Now: a.began.Add(a.elapsed)}
}

func (a *ageing) Next(_ context.Context, after uint64) (eventlog.Entry, error) {
	state := a.keeping(life)
	seq := max(after+1, state.First)
	if seq > state.Last {
		return eventlog.Entry{}, nil
	}
	return eventlog.Entry{Seq: seq, Time: a.began.Add(time.Duration(seq) * entryEvery)}, nil
}

func TestAgeingExplainsNoLossInTheFirstHalfOfALife(t *testing.T) {
	stream := &ageing{began: time.Date(2026, 1, 1, 0, 7, 0, 0, time.UTC)}
	l := New(Config{Control: stream, Claims: stream}).Claims()
	explained := func(state State) bool {
		floor, err := l.floorOf(t.Context(), state)
		if err != nil {
			t.Fatal(err)
		}
		return floor == state.First-1
	}
	for ; stream.elapsed < 3*life; stream.elapsed += entryEvery {
		if err := l.renewYoung(t.Context(), stream.keeping(life)); err != nil {
			t.Fatal(err)
		}
		if !explained(stream.keeping(life)) || !explained(stream.keeping(life*3/4)) {
			t.Fatalf("after %v ageing is taken for a loss, by this clock or one that is six hours ahead", stream.elapsed)
		}
		if lossy := stream.keeping(life/2 - entryEvery); lossy.First > 1 && explained(lossy) {
			t.Fatalf("after %v the loss of an entry that is not twelve hours old passes for ageing", stream.elapsed)
		}
	}
	if stream.elapsed += life; !explained(stream.keeping(life)) {
		t.Error("what aged out while no process ran is taken for a loss")
	}
}

func TestOnlyACheckedLeaderThatIsNotBehindRenewsTheWitness(t *testing.T) {
	stream := &ageing{began: time.Date(2026, 1, 1, 0, 7, 0, 0, time.UTC), elapsed: 2 * life}
	behind, replaced := stream.keeping(life), stream.keeping(life)
	behind.Bounds, replaced.Server = eventlog.Bounds{}, "another"
	for _, state := range []State{behind, replaced} {
		l := New(Config{Control: stream, Claims: stream}).Claims()
		l.load(note{End: mark{Seq: 1}})
		if err := l.renewYoung(t.Context(), state); err != nil || l.currentNote().Young != (young{}) {
			t.Errorf("%+v gave the witness %+v (%v)", state, l.currentNote().Young, err)
		}
	}
}
