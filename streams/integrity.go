package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/eventlog/integrity"
)

// leaderAttempts bounds the consumers that are made to get one on the leader. NATS
// places each at random.
const leaderAttempts = 12

// Integrity returns what keeps damage to the store from being taken for absence. It
// serves Jetlink's own parts.
func (s *Store) Integrity() *integrity.Guard { return s.guard }

// guardLogs puts the streams that a promise rests on under a guard.
func (s *Store) guardLogs() {
	cfg := integrity.Config{
		StoreID: s.id, State: guardRegisters{s.state}, Appender: repairAppender{s}, Projected: s.projected,
		Control: guarded{source{s.control.stream}}, Claims: guarded{source{s.claims.stream}},
		ShardCount: func() int { return len(s.Shards()) },
		Upgraded:   s.control.stream.storeUpgraded.Load,
		Recording: func(ctx context.Context) (bool, error) {
			format, err := s.control.Format(ctx)
			return format > oldestFormat, err
		},
	}
	for _, shard := range s.shards {
		cfg.Shards = append(cfg.Shards, guarded{source{shard.stream}})
	}
	s.guard = integrity.New(cfg)
	s.control.stream.setGuard(s.guard.Control(), eventlog.Config{})
	s.claims.stream.setGuard(s.guard.Claims(), eventlog.Config{})
	for i, shard := range s.shards {
		shard.stream.setGuard(s.guard.Shard(i), eventlog.Config{CacheBytes: cacheBytes / max(len(s.Shards()), i+1), Sealed: shard.replay})
	}
}

func (s *stream) setGuard(guard *integrity.Log, cfg eventlog.Config) {
	cfg.Source, cfg.Auditor = source{s}, guard
	s.guard, s.log = guard, eventlog.New(cfg)
}

func (s *Store) projected(ctx context.Context, shard int) (uint64, error) {
	bucket, _, err := s.LiveBucket(ctx, s.shards[shard])
	if err != nil || bucket == nil {
		return 0, err
	}
	checkpoint, err := bucket.Checkpoint(ctx)
	return checkpoint.Position, err
}

// inspect returns the stream's state, and the number of entries that NATS's index
// has for a subject. Unlike a read, that depends on no file.
func (s *stream) inspect(ctx context.Context, subject string) (integrity.State, uint64, error) {
	d, err := s.known(ctx)
	if err != nil {
		return integrity.State{}, 0, err
	}
	filter, isControl := subject, s.want.Name == controlStream
	if isControl {
		filter = ">"
	}
	var info streamInfo
	err = s.askLeader(ctx, func(ctx context.Context) (_ *jetstream.ClusterInfo, err error) {
		info, err = s.requestInfo(ctx, filter)
		return &info.Cluster, err
	})
	if err != nil {
		return integrity.State{}, 0, err
	}
	held := info.State
	state := integrity.State{
		Bounds: eventlog.Bounds{First: held.FirstSeq, Last: held.LastSeq, Count: held.Msgs},
		// One subject may be that of the barriers.
		MinPermanent: max(held.NumSubjects, 1) - 1, MaxPermanent: held.NumSubjects,
		Single: d.single(), MaxAge: info.Config.MaxAge, Now: info.Now,
		Server: fmt.Sprint(info.Cluster.Leader, "/", info.Cluster.LeaderSince, "/", s.js.Conn().Stats().Reconnects),
	}
	if isControl {
		state.MinPermanent, state.MaxPermanent = held.Subjects[controlSubject], held.Subjects[controlSubject]
	}
	return state, held.Subjects[subject], nil
}

type streamInfo struct {
	Error  *jetstream.APIError
	Config struct {
		Transform *jetstream.SubjectTransformConfig `json:"subject_transform"`
		MaxAge    time.Duration                     `json:"max_age"`
	}
	State   jetstream.StreamState
	Cluster jetstream.ClusterInfo
	Now     time.Time `json:"ts"`
}

// requestInfo does without the client library, which would ask twice, and decode the
// settings both times.
func (s *stream) requestInfo(ctx context.Context, subject string) (info streamInfo, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := fmt.Appendf(nil, `{"subjects_filter":%q}`, subject)
	answer, err := s.js.Conn().RequestWithContext(ctx, apiPrefix+"STREAM.INFO."+s.want.Name, request)
	if err == nil {
		err = json.Unmarshal(answer.Data, &info)
	}
	if err == nil && info.Error != nil {
		err = info.Error
	}
	if err == nil {
		s.noteState(info.Config.Transform, info.State.LastSeq)
	}
	return info, translate("describe", s.want.Name, err)
}

// count is inspect, from a leader whose count of the whole stream is in order.
func (s *stream) count(ctx context.Context, subject string) (integrity.State, uint64, error) {
	state, n, err := s.inspect(ctx, subject)
	if err != nil || s.guard == nil {
		return state, n, err
	}
	if err := s.guard.CheckCount(ctx, state); err != nil {
		return state, 0, err
	}
	return state, n, s.guard.Readable(ctx)
}

// checkWritable comes before a conditional append. NATS checks that condition against
// the files, and takes a subject that it cannot read there for unused.
func (s *stream) checkWritable(ctx context.Context, subject string, expected uint64) error {
	if err := s.guard.Writable(ctx); err != nil {
		return err
	}
	_, n, err := s.count(ctx, subject)
	if err == nil && expected == 0 && n > 0 {
		return translate("append to", s.want.Name, ErrConflict)
	}
	return err
}

// guarded shows a stream to its guard.
type guarded struct{ source }

func (g guarded) State(ctx context.Context) (integrity.State, error) {
	state, _, err := g.inspect(ctx, "")
	return state, err
}

func (g guarded) Head(ctx context.Context) (uint64, error) { return g.takeHead(ctx) }

func (g guarded) Pad(ctx context.Context, n uint64) (uint64, error) {
	barriers := make([]*nats.Msg, min(n, maxGroup))
	for i := range barriers {
		barriers[i] = g.barrier()
	}
	return g.publishBatch(ctx, barriers)
}

func (g guarded) Subscribe(ctx context.Context, after uint64) (eventlog.Subscription, error) {
	d, err := g.describe(ctx)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		sub, err := g.subscribe(ctx, after)
		if err != nil {
			return nil, err
		}
		if d.single() || sub.server == d.info.Cluster.Leader || attempt == leaderAttempts {
			return sub, nil
		}
		sub.Close()
	}
}

// guardRegisters shows the state stream to a guard.
type guardRegisters struct{ *Registers }

func (r guardRegisters) Load(ctx context.Context, name string) (Entry, error) {
	subject, e, err := r.locate(ctx, name)
	if err == nil && e.Seq == 0 && subject != r.subject(name) {
		return Entry{}, integrity.ErrUnreadable
	}
	return e, err
}

func (r guardRegisters) NextIn(ctx context.Context, folder string, after uint64) (Entry, error) {
	e, err := r.stream.next(ctx, r.subject(folder)+".*", after)
	e.Subject = r.register(e).Name
	return e, err
}

func (r guardRegisters) ConfirmFolder(ctx context.Context, folder string, revision uint64) error {
	return r.stream.confirm(ctx, r.subject(folder)+".*", revision)
}

// repairAppender appends past a refusal.
type repairAppender struct{ store *Store }

func (a repairAppender) Link(ctx context.Context, events []integrity.LinkEvent) error {
	byShard := map[*Shard][]*nats.Msg{}
	for _, e := range events {
		shard := a.store.ShardOf(e.Ref)
		byShard[shard] = append(byShard[shard], &nats.Msg{Subject: logSubject(e.Ref), Data: e.Data})
	}
	for shard, msgs := range byShard {
		for batch := range slices.Chunk(msgs, maxGroup) {
			if _, err := shard.stream.publishBatch(ctx, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a repairAppender) Control(ctx context.Context, data []byte) error {
	_, err := a.store.control.stream.publish(ctx, &nats.Msg{Subject: controlSubject, Data: data})
	return err
}
