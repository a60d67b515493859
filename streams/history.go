package streams

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/domain/link"
	"github.com/jetlink/jetlink/internal/eventlog"
)

// UseHistory tells the store where its trimmed entries are. It serves Jetlink's own parts.
func (s *Store) UseHistory(history eventlog.History) {
	for _, shard := range s.shards {
		shard.stream.sealed.Store(&history)
	}
	for _, st := range s.streams() {
		st.sealed.Store(&history)
	}
}

// History returns what UseHistory was given, or else a history that holds nothing.
func (s *Store) History() eventlog.History { return s.control.stream.history() }

func (s *stream) history() eventlog.History {
	if history := s.sealed.Load(); history != nil {
		return *history
	}
	return noHistory{}
}

// noHistoryPrefix begins the name of a consumer whose process was given no history. Every
// process follows the control stream, and that is all that a resolver can tell the others.
const noHistoryPrefix = ownConsumerPrefix + "no-history-"

// AnnounceNoHistory keeps the store from being trimmed for as long as this process follows
// the control stream. It is called before that.
func (s *Store) AnnounceNoHistory() { s.control.stream.withoutHistory = true }

func (s *stream) consumerPrefix() string {
	if s.withoutHistory {
		return noHistoryPrefix
	}
	return ownConsumerPrefix
}

// lackingLife is the longest that one call of AnnounceLackingFiles counts.
const lackingLife = 20 * time.Second

// AnnounceLackingFiles keeps the store from being trimmed for a while. A process repeats it
// for as long as its storage lacks what a sealer has published, as an unshared copy does.
func (s *Store) AnnounceLackingFiles(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// All processes share a name, and the next is taken before its consumer expires.
	name := noHistoryPrefix + strconv.FormatInt(time.Now().Truncate(lackingLife/2).Unix(), 10)
	_, err := s.js.CreateConsumer(ctx, controlStream, jetstream.ConsumerConfig{
		Name: name, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: lackingLife,
	})
	return translate("hold up trims through", controlStream, err)
}

// CheckHistoryShared fails while a process runs that could not read what a trim removes.
func (s *Store) CheckHistoryShared(ctx context.Context) error {
	names, err := s.control.stream.consumerNames(ctx)
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, noHistoryPrefix) }) {
		return errors.New("a process runs without --history, or with a place that lacks the newest files, so nothing is trimmed; " +
			"start it again with the very folder or bucket that the projectors write to")
	}
	return err
}

// isBelow reports whether the history has a say in what follows a sequence. Restored
// claims have no sequences, and lie below a floor of zero.
func isBelow(seq uint64, fence eventlog.Fence) bool { return fence.Version > 0 && seq <= fence.Floor }

// noHistory is that of a process that was given none.
type noHistory struct{}

func (noHistory) Reach(_ context.Context, version uint64) error {
	if version > 0 {
		return eventlog.ErrNoHistory
	}
	return nil
}

func (noHistory) Floor(int) uint64        { return 0 }
func (noHistory) Totals() eventlog.Totals { return eventlog.Totals{} }

func (noHistory) Replay(context.Context, int, uint64, uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { yield(Entry{}, eventlog.ErrNoHistory) }
}

func (noHistory) LastSeq(context.Context, link.Ref) (uint64, error)      { return 0, nil }
func (noHistory) Last(context.Context, link.Ref) (Entry, error)          { return Entry{}, nil }
func (noHistory) After(context.Context, link.Ref, uint64) (Entry, error) { return Entry{}, nil }
func (noHistory) Claim(context.Context, string) (Entry, error)           { return Entry{}, nil }
