package streams

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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
	// maxGather bounds the wait for a group to fill.
	maxGather = 10 * time.Millisecond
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
	// gathered is closed once expected appends are waiting.
	gathered chan struct{}
	expected int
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
	if a.waiting = append(a.waiting, p); a.gathered != nil && len(a.waiting) >= a.expected {
		close(a.gathered)
		a.gathered = nil
	}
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
// make up the next, and so do the callers that it has answered, if they come
// straight back: busy clients would otherwise settle into two groups that take
// turns, and each would pay for a whole batch.
func (a *appender) drain(ctx context.Context) {
	for crowd := 0; ; {
		deadline := time.Now().Add(maxGather)
		if crowd >= minGroup {
			a.await(1, deadline)
		}
		group := a.take(nil)
		switch {
		case len(group) == 0:
			return
		case max(crowd, len(group)) < minGroup:
			a.commitEach(ctx, group)
		default:
			// The server takes milliseconds to open a batch, in which the others arrive.
			last, err := a.stream.publishGathered(ctx, group[0].msg, func() []*nats.Msg {
				a.await(crowd-len(group), deadline)
				group = a.take(group)
				return messagesOf(group[1:])
			})
			a.settle(ctx, group, last, err)
		}
		a.mu.Lock()
		crowd = min(len(a.waiting)+len(group)*9/10, maxGroup)
		a.mu.Unlock()
	}
}

// await returns once n appends are waiting, or at the deadline.
func (a *appender) await(n int, deadline time.Time) {
	a.mu.Lock()
	if len(a.waiting) >= n {
		a.mu.Unlock()
		return
	}
	gathered := make(chan struct{})
	a.expected, a.gathered = n, gathered
	a.mu.Unlock()
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	select {
	case <-gathered:
	case <-timeout.C:
	}
}

// take adds the waiting appends to a group. A batch may check a subject only
// once, so a second append to one stays behind.
func (a *appender) take(group []*pendingAppend) []*pendingAppend {
	a.mu.Lock()
	defer a.mu.Unlock()
	var rest []*pendingAppend
	subjects := make(map[string]bool, min(len(group)+len(a.waiting), maxGroup))
	for _, p := range group {
		subjects[p.msg.Subject] = true
	}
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

// settle answers a group, given its batch's outcome. If that was a conflict, the
// appends that did not cause it are sent again.
func (a *appender) settle(ctx context.Context, group []*pendingAppend, last uint64, err error) {
	for errors.Is(err, ErrConflict) {
		open := a.rejectConflicts(ctx, group)
		if len(open) == len(group) || len(open) < minGroup {
			a.commitEach(ctx, open)
			return
		}
		group = open
		last, err = a.stream.publishBatch(ctx, messagesOf(group))
	}
	if hasCode(err, codeTooManyBatches) {
		a.commitEach(ctx, group)
		return
	}
	for i, p := range group {
		if err != nil {
			p.finish(0, err)
		} else {
			p.finish(last-uint64(len(group)-1-i), nil)
		}
	}
}

func (a *appender) commitEach(ctx context.Context, group []*pendingAppend) {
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
