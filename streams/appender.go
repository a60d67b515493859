package streams

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/sync/errgroup"
)

const (
	// minGroup is where an atomic batch, at about six syncs and a temporary
	// store, starts to cost less than one sync for each append.
	minGroup = 24
	// maxGroup is the server's limit on an atomic batch.
	maxGroup = 1000
	// maxWaiting bounds the appends that wait for one stream.
	maxWaiting = 16_384
	// codeTooManyBatches refuses a batch while other writers hold all that the
	// server allows at once. Single appends still get through.
	codeTooManyBatches jetstream.ErrorCode = 10210
)

// appender makes conditional appends. A single server syncs once for each
// message, so there it sends those that wait as one atomic batch. A cluster
// groups by itself.
type appender struct {
	stream *stream

	mu       sync.Mutex
	waiting  []*pendingAppend
	draining bool
}

type pendingAppend struct {
	msg      *nats.Msg
	expected uint64
	// abandoned is closed when the caller has stopped waiting.
	abandoned <-chan struct{}
	done      chan struct{}
	seq       uint64
	err       error
}

func (p *pendingAppend) finish(seq uint64, err error) {
	p.seq, p.err = seq, err
	close(p.done)
}

func (a *appender) append(ctx context.Context, subject string, data []byte, expected uint64) (uint64, error) {
	d, err := a.stream.known(ctx)
	if err != nil {
		return 0, err
	}
	msg := conditional(subject, data, expected)
	if !d.single() {
		return a.stream.publish(ctx, msg)
	}
	p := &pendingAppend{msg: msg, expected: expected, abandoned: ctx.Done(), done: make(chan struct{})}
	a.mu.Lock()
	if len(a.waiting) >= maxWaiting {
		a.mu.Unlock()
		return 0, fmt.Errorf("append to %s: %d appends are already waiting", a.stream.want.Name, maxWaiting)
	}
	a.waiting = append(a.waiting, p)
	if !a.draining {
		a.draining = true
		go a.drain(context.WithoutCancel(ctx))
	}
	a.mu.Unlock()
	select {
	case <-p.done:
		return p.seq, p.err
	case <-ctx.Done():
		return 0, translate("append to", a.stream.want.Name, ctx.Err())
	}
}

// drain runs for as long as appends wait. Those that arrive during one commit
// make up the next.
func (a *appender) drain(ctx context.Context) {
	for group := a.take(); len(group) > 0; group = a.take() {
		a.commit(ctx, group)
	}
}

// take returns the next group. A batch may check a subject only once, so a
// second append to one stays behind.
func (a *appender) take() []*pendingAppend {
	a.mu.Lock()
	defer a.mu.Unlock()
	var group, rest []*pendingAppend
	subjects := make(map[string]bool, min(len(a.waiting), maxGroup))
	for _, p := range a.waiting {
		select {
		case <-p.abandoned:
			continue
		default:
		}
		if len(group) == maxGroup || subjects[p.msg.Subject] {
			rest = append(rest, p)
			continue
		}
		subjects[p.msg.Subject] = true
		group = append(group, p)
	}
	a.waiting, a.draining = rest, len(group) > 0
	return group
}

func (a *appender) commit(ctx context.Context, group []*pendingAppend) {
	for len(group) >= minGroup {
		last, err := a.stream.publishBatch(ctx, messagesOf(group))
		if hasCode(err, codeTooManyBatches) {
			break
		}
		if !errors.Is(err, ErrConflict) {
			for i, p := range group {
				if err != nil {
					p.finish(0, err)
				} else {
					p.finish(last-uint64(len(group)-1-i), nil)
				}
			}
			return
		}
		open := a.rejectConflicts(ctx, group)
		if len(open) == len(group) {
			break
		}
		group = open
	}
	each(group, func(p *pendingAppend) { p.finish(a.stream.publish(ctx, p.msg)) })
}

// rejectConflicts answers the appends that made a batch fail and returns the
// others. Reading each subject costs no sync, however many conflict.
func (a *appender) rejectConflicts(ctx context.Context, group []*pendingAppend) []*pendingAppend {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	each(group, func(p *pendingAppend) {
		if e, err := a.stream.last(ctx, p.msg.Subject); err == nil && e.Seq != p.expected {
			p.finish(0, translate("append to", a.stream.want.Name, ErrConflict))
		}
	})
	var open []*pendingAppend
	for _, p := range group {
		if p.err == nil {
			open = append(open, p)
		}
	}
	return open
}

func each(group []*pendingAppend, fn func(*pendingAppend)) {
	if len(group) == 1 {
		fn(group[0])
		return
	}
	var workers errgroup.Group
	workers.SetLimit(minGroup)
	for _, p := range group {
		workers.Go(func() error { fn(p); return nil })
	}
	_ = workers.Wait()
}

func messagesOf(group []*pendingAppend) []*nats.Msg {
	msgs := make([]*nats.Msg, len(group))
	for i, p := range group {
		msgs[i] = p.msg
	}
	return msgs
}

// publishBatch stores all of the messages or none, and returns the last one's
// sequence.
func (s *stream) publishBatch(ctx context.Context, msgs []*nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	ack, err := jetstreamext.PublishMsgBatch(ctx, s.js, msgs, jetstreamext.BatchFlowControl{AckFirst: true, AckTimeout: requestTimeout})
	if err != nil {
		return 0, translate("append a batch to", s.want.Name, err)
	}
	return ack.Sequence, nil
}
