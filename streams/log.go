package streams

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/jetlink/jetlink/internal/domain/link"
	"github.com/jetlink/jetlink/internal/eventlog"
)

// maxChecks bounds the names of one batch that are being looked up at once.
const maxChecks = 64

// Tail delivers a stream's entries in order with none left out, through Next or
// Gather. One goroutine may use it.
type Tail = eventlog.Reader

// Log is a stream of events that readers follow by sequence. Sequences have
// gaps, and barriers stand between the events.
type Log struct{ stream *stream }

// Head returns a sequence at or past every append that was acknowledged before
// the call. On a replicated stream it appends a barrier.
func (l Log) Head(ctx context.Context) (uint64, error) { return l.stream.head(ctx) }

// End returns the last sequence without appending anything. It may be stale, so
// it serves to show lag and never to prove anything.
func (l Log) End(ctx context.Context) (uint64, error) {
	d, err := l.stream.describeLeader(ctx)
	if err != nil {
		return 0, err
	}
	return d.info.State.LastSeq, nil
}

// Tail follows the log from just after a sequence. The caller closes it.
func (l Log) Tail(ctx context.Context, after uint64) (*Tail, error) {
	return l.stream.follow(ctx, after)
}

// Read passes fn every entry in (after, through], in order and in batches of at
// most 1,000. through must not lie past a head. It rides out a change of leader,
// and fn may be slow. An entry that is purged before Read reaches it is left out.
func (l Log) Read(ctx context.Context, after, through uint64, fn func([]Entry) error) error {
	return l.stream.log.Read(ctx, after, through, fn)
}

// Walk is Read for a function that takes one event at a time, and no barriers.
func (l Log) Walk(ctx context.Context, after, through uint64, fn func(Entry) error) error {
	return l.stream.log.Walk(ctx, after, through, fn)
}

// Control is the log of keys, domains, host blocks and webhooks.
type Control struct{ Log }

// Append stores an event if the last one has the expected sequence, which is
// zero for the first. Otherwise it returns ErrConflict.
func (c Control) Append(ctx context.Context, data []byte, expected uint64) (uint64, error) {
	if err := c.stream.checkWritable(ctx, controlSubject, expected); err != nil {
		return 0, err
	}
	return c.stream.publish(ctx, conditional(controlSubject, data, expected))
}

// Shard is the part of the link log that holds some of the links. Where its methods give or
// take the sequence of a link's event, that is a revision; see Store.Revision.
type Shard struct {
	Log
	index    int
	appender *appender
	// routing holds a token while a caller asks NATS for the routing.
	routing chan struct{}
}

// Index returns the shard's number, from 0.
func (s *Shard) Index() int { return s.index }

// Down reports that the shard failed its last check, which Store.Run repeats
// every few seconds. It is a hint, and proves nothing either way.
func (s *Shard) Down() bool { return s.stream.silent.Load() }

// Single reports whether one server held the shard when it was last described.
func (s *Shard) Single() bool {
	d := s.stream.seen.Load()
	return d != nil && d.single()
}

// Append stores a link's event if its last one has the expected sequence, which
// is zero for a new link. Otherwise it returns ErrConflict. After any error,
// that one too, the event may or may not be stored.
func (s *Shard) Append(ctx context.Context, ref link.Ref, data []byte, expected uint64) (uint64, error) {
	w := s.newWrite(ref, data, expected)
	if err := s.stream.checkWritable(ctx, w.subject, expected); err != nil {
		return 0, err
	}
	return s.appender.append(ctx, w)
}

func (s *Shard) newWrite(ref link.Ref, data []byte, expected uint64) *write {
	partition := partitionOf(ref)
	return &write{subject: subjectIn(partition, ref), data: data, expected: expected, shard: s, partition: partition, lastSealed: func(ctx context.Context) (uint64, error) {
		return s.stream.history().LastSeq(ctx, ref)
	}}
}

// Append is the first event of a link.
type Append struct {
	Ref  link.Ref
	Data []byte
	// Unused says that the name cannot have an event, as when its ID was just drawn.
	// That spares a request which proves it.
	Unused bool
}

// AppendAll is Shard.Append for many new links at once. It returns the error of
// each, and they succeed or fail alone.
func (s *Store) AppendAll(ctx context.Context, appends []Append) []error {
	writes := make([]*write, len(appends))
	groups := map[*Shard][]*write{}
	failures := s.checkUnused(ctx, appends)
	for i, a := range appends {
		if failures[i] == nil {
			shard := s.ShardOf(a.Ref)
			writes[i] = shard.newWrite(a.Ref, a.Data, 0)
			groups[shard] = append(groups[shard], writes[i])
		}
	}
	var writing sync.WaitGroup
	for shard, group := range groups {
		if len(groups) == 1 {
			shard.appender.appendAll(ctx, group) // A goroutine would slow a single create.
		} else {
			writing.Go(func() { shard.appender.appendAll(ctx, group) })
		}
	}
	writing.Wait()
	for i, w := range writes {
		if w != nil {
			failures[i] = w.err
		}
	}
	return failures
}

// checkUnused returns an error for each name that is not proven to have no event.
func (s *Store) checkUnused(ctx context.Context, appends []Append) []error {
	failures := make([]error, len(appends))
	var checks errgroup.Group
	checks.SetLimit(maxChecks)
	for i, a := range appends {
		if a.Unused || s.guard.CopyLacks(a.Ref) {
			continue
		}
		checks.Go(func() error {
			failures[i] = s.ShardOf(a.Ref).stream.checkWritable(ctx, logSubject(a.Ref), 0)
			return nil
		})
	}
	_ = checks.Wait()
	return failures
}

// Load returns a link's last event, live or sealed, or a zero entry. On a cluster it
// may be stale: an answer that rests on it and appends nothing needs Confirm.
func (s *Shard) Load(ctx context.Context, ref link.Ref) (Entry, error) {
	if err := s.stream.guard.Readable(ctx); err != nil {
		return Entry{}, err
	}
	e, err := s.stream.lastOrHidden(ctx, logSubject(ref))
	if err == nil && e.Seq == 0 {
		return s.loadSealed(ctx, ref)
	}
	if !errors.Is(err, errHidden) {
		return s.withRevision(ref, e), err
	}
	// On a cluster, a deposed leader may be the one that found nothing.
	if damage := s.stream.guard.Unreadable(); s.Single() {
		return Entry{}, damage
	}
	return Entry{}, errors.Join(err, ErrConflict)
}

// withRevision is for an entry from NATS.
func (s *Shard) withRevision(ref link.Ref, e Entry) Entry {
	if routing := s.stream.routes.latest.Load(); e.Seq != 0 && len(routing.Moves) > 0 {
		e.Seq = routing.Revision(partitionOf(ref), s.index, e.Seq)
	}
	return e
}

// sealedAfter reports whether a link's entries after a sequence may have been missing from a
// read that came before the call. The history then has them. This shard must hold the link.
func (s *Shard) sealedAfter(ctx context.Context, ref link.Ref, after uint64) (bool, error) {
	fence, err := s.stream.readFence(ctx)
	if fence = s.stream.routes.ahead(fence); err == nil {
		_, err = s.baseUnder(s.stream.routes.under(fence), partitionOf(ref))
	}
	if err != nil || !isBelow(after, fence) {
		return false, err
	}
	err = s.stream.history().Reach(ctx, fence.Version)
	return err == nil, err
}

func (s *Shard) loadSealed(ctx context.Context, ref link.Ref) (Entry, error) {
	if sealed, err := s.sealedAfter(ctx, ref, 0); !sealed {
		return Entry{}, err
	}
	e, err := s.stream.history().Last(ctx, ref)
	if e.Seq != 0 {
		e.Subject = logSubject(ref)
	}
	return e, err
}

// LoadAfter returns a link's first event after a sequence, or a zero entry.
func (s *Shard) LoadAfter(ctx context.Context, ref link.Ref, after uint64) (Entry, error) {
	if err := s.stream.guard.Readable(ctx); err != nil {
		return Entry{}, err
	}
	base, err := s.baseUnder(s.stream.routes.latest.Load(), partitionOf(ref))
	if err != nil {
		return Entry{}, err
	}
	// All that this shard has of the link follows an event in an earlier one.
	here := after - min(after, base)
	live, err := s.stream.next(ctx, logSubject(ref), here)
	if err != nil {
		return Entry{}, err
	}
	inHistory, err := s.sealedAfter(ctx, ref, here)
	if live = s.withRevision(ref, live); !inHistory {
		return live, err
	}
	sealed, err := s.stream.history().After(ctx, ref, after)
	if sealed.Seq == 0 && err == nil {
		return live, nil
	}
	sealed.Subject = logSubject(ref)
	return sealed, err
}

// Confirm returns ErrConflict unless the sequence that Load just gave is the
// link's last.
func (s *Shard) Confirm(ctx context.Context, ref link.Ref, seq uint64) error {
	subject := logSubject(ref)
	// Load has proven a zero. Otherwise it may just have made NATS drop the last event.
	if seq != 0 {
		if _, _, err := s.stream.count(ctx, subject); err != nil {
			return err
		}
	}
	if err := s.appender.confirm(ctx, s.newWrite(ref, nil, seq)); err != nil {
		return err
	}
	// That proves nothing if the link has left the shard. The count would have shown the store
	// prepared for that, and so would the fence under which a zero was proven.
	if !s.stream.routes.prepared.Load() {
		return nil
	}
	if err := s.KnowRouting(ctx, s.stream.end.Load()); err != nil {
		return err
	}
	base, err := s.baseUnder(s.stream.routes.latest.Load(), partitionOf(ref))
	if err != nil || seq >= base || !s.Single() {
		return err
	}
	// One server is taken at its word, but the load may have been of the link's last shard.
	last, err := s.Load(ctx, ref)
	if err == nil && last.Seq != seq {
		return translate("confirm", s.stream.want.Name, ErrConflict)
	}
	return err
}
