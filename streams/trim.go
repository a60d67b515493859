package streams

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/platform/retry"
)

// trimParts is the purges of one trim. NATS holds up appends during each, mostly for the entries
// that it removes. It also rewrites the stream's whole index, so more parts would gain little.
const trimParts = 3

// Trim fences the log at a floor and removes the entries through it. The caller has
// published a version of the history that holds them. It is safe to repeat and to race,
// and may return ErrConflict. It serves Jetlink's sealer.
func (l Log) Trim(ctx context.Context, floor, version uint64) error {
	s := l.stream
	// A process of format 1 would take a trimmed name for free.
	if !s.fenced() || !s.storeUpgraded.Load() {
		return fmt.Errorf("trim %s: only the link log and the claims of a store of format 2 can be trimmed", s.want.Name)
	}
	if err := s.guard.Writable(ctx); err != nil {
		return err
	}
	fence, err := s.readFence(ctx)
	if err == nil && (fence.Seq == 0 || fence.Floor < floor) {
		fence, err = s.writeFence(ctx, fence, eventlog.Fence{Floor: floor, Version: max(version, fence.Version)})
	}
	if err != nil {
		return err
	}
	if fence.Seq <= floor {
		return fmt.Errorf("trim %s: it ends before sequence %d, which the history has", s.want.Name, floor)
	}
	return l.purgeInParts(ctx, floor)
}

// purgeInParts lets the appends that one part has held up through before the next.
func (l Log) purgeInParts(ctx context.Context, floor uint64) error {
	live, err := l.Live(ctx)
	if err != nil {
		return err
	}
	var took time.Duration
	for left, through := uint64(trimParts), max(live.First, 1)-1; through < floor; left-- {
		if !retry.Sleep(ctx, 2*took) {
			return ctx.Err()
		}
		through += (floor - through + left - 1) / left
		began := time.Now()
		if err := l.stream.purgeThrough(ctx, through); err != nil {
			return err
		}
		took = time.Since(began)
	}
	return nil
}

// StartAfter makes the empty log of a restored store go on after a floor, and fences it.
func (l Log) StartAfter(ctx context.Context, floor, version uint64) error {
	s := l.stream
	d, err := s.describeLeader(ctx)
	if err != nil {
		return err
	}
	fence, err := s.readFence(ctx)
	if err != nil || fence.Seq != 0 && fence.Floor == floor {
		return err
	}
	if state := d.info.State; state.LastSeq < floor {
		if state.Msgs > 0 {
			return fmt.Errorf("%s is not empty, so it cannot go on from sequence %d", s.want.Name, floor)
		}
		if err := s.purgeThrough(ctx, floor); err != nil {
			return err
		}
	}
	_, err = s.writeFence(ctx, fence, eventlog.Fence{Floor: floor, Version: version})
	return err
}

func (s *stream) purgeThrough(ctx context.Context, floor uint64) error {
	d, err := s.known(ctx)
	if err != nil || floor == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*requestTimeout)
	defer cancel()
	return translate("trim", s.want.Name, d.handle.Purge(ctx, jetstream.WithPurgeSequence(floor+1)))
}

// Live counts what NATS holds of the log. The server answers from memory.
func (l Log) Live(ctx context.Context) (eventlog.Live, error) {
	var info streamInfo
	err := l.stream.askLeader(ctx, func(ctx context.Context) (_ *jetstream.ClusterInfo, err error) {
		info, err = l.stream.requestInfo(ctx, barrierPrefix+">")
		return &info.Cluster, err
	})
	live := eventlog.Live{First: info.State.FirstSeq, Last: info.State.LastSeq, Events: info.State.Msgs}
	for _, barriers := range info.State.Subjects {
		live.Events -= min(live.Events, barriers)
	}
	return live, err
}
