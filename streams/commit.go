package streams

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetlink/jetlink/internal/platform/retry"
)

const (
	// chainAttempts is how often a chain is tried before a barrier is paid for, which
	// other writers cannot break.
	chainAttempts = 3
	// codeTooManyBatches refuses a batch while other writers hold all that the
	// server allows at once. Single appends still get through.
	codeTooManyBatches jetstream.ErrorCode = 10210
)

var commitPolicy = retry.Policy{Pause: 200 * time.Microsecond, MaxPause: 50 * time.Millisecond, Attempts: 16, Timeout: requestTimeout}

// commit is one group on its way through its attempts.
type commit struct {
	*appender
	// open has the appends that are not answered yet.
	open []*pendingAppend
	// single is set if one server holds the stream. gather then lets the first batch take
	// in the appends that arrive while the server opens it.
	single, gather bool
	attempts       int
	noBatches      bool
}

// run answers every append. Those that were refused for another's conflict, or for
// their guard, are sent again.
func (c *commit) run(ctx context.Context) {
	err := retry.Until(ctx, commitPolicy, func() (bool, error) {
		err := c.attempt(ctx)
		full := hasCode(err, codeTooManyBatches)
		if full && c.checksLeader() {
			return false, err // A chain, unlike a batch, outlives the leader that was checked.
		}
		if c.noBatches = full; full {
			return false, errors.Join(err, ErrConflict)
		}
		if errors.Is(err, ErrConflict) {
			c.rejectConflicts(ctx)
		} else if err != nil {
			return true, err
		}
		return len(c.open) == 0, err
	})
	if len(c.open) > 0 {
		c.lastGuard.Store(nil)
	}
	for _, p := range c.open {
		p.finish(0, err)
	}
}

func (c *commit) attempt(ctx context.Context) error {
	g, err := c.nextGuard(ctx)
	if err != nil {
		return err
	}
	switch c.rejectFenced(g); {
	case len(c.open) == 0:
		return nil
	case !g.chained || !c.noBatches && (c.gather || len(c.open) >= minGroup):
		return c.sendBatch(ctx, g)
	}
	return c.sendEach(ctx, g)
}

func (c *commit) nextGuard(ctx context.Context) (appendGuard, error) {
	if c.attempts++; c.attempts > 1 {
		c.lastGuard.Store(nil)
	}
	if c.noBatches || c.single && c.attempts <= chainAttempts {
		return c.chain(ctx)
	}
	if c.attempts == 1 {
		return appendGuard{fence: c.stream.heldFence()}, nil
	}
	fence, err := c.stream.readFence(ctx)
	return appendGuard{fence: fence}, err
}

// checksLeader reports whether the appends must be kept from a damaged replica that has
// just come to lead. Links need no such check, since each name is proven unused.
func (c *commit) checksLeader() bool { return !c.single && c.stream.want.Name == claimsStream }

func (c *commit) sendBatch(ctx context.Context, g appendGuard) error {
	first, skip, room := c.message(c.open[0]), 1, maxGroup
	if !g.chained {
		first, skip, room = c.stream.barrier(), 0, maxGroup-1
	}
	var sent []*pendingAppend
	var distrust error
	last, err := c.stream.publishGathered(ctx, c.protect(first, g, 0), func() (msgs []*nats.Msg) {
		// An open batch dies with its leader, so none that is elected after the check can store it.
		if c.checksLeader() {
			if distrust = c.stream.guard.CheckLeader(ctx); distrust != nil {
				return nil // The batch then holds only its barrier.
			}
		}
		if c.gather {
			c.open = c.take(c.open, maxGroup)
			c.rejectFenced(g)
		}
		sent = c.open[:min(len(c.open), room)]
		for _, p := range sent[skip:] {
			msgs = append(msgs, c.message(p))
		}
		return msgs
	})
	if c.gather {
		c.noteBatch(len(c.open))
		c.gather = false
	}
	if err = cmp.Or(distrust, err); err != nil {
		return err
	}
	c.extendChain(g, last)
	c.open = c.open[len(sent):]
	for i, p := range sent {
		p.finish(last-uint64(len(sent)-1-i), nil)
	}
	return nil
}

// sendEach sends a chain, a stretch at a time, and stops after one with a conflict.
func (c *commit) sendEach(ctx context.Context, g appendGuard) (conflict error) {
	for len(c.open) > 0 && conflict == nil {
		sent := c.open[:min(len(c.open), minGroup)]
		msgs := make([]*nats.Msg, len(sent))
		for i, p := range sent {
			msgs[i] = c.protect(c.message(p), g, i)
		}
		var refused []*pendingAppend
		c.stream.publishInOrder(ctx, msgs, func(i int, seq uint64, err error) {
			switch {
			case errors.Is(err, ErrConflict):
				refused, conflict = append(refused, sent[i]), err
				return
			case err == nil:
				g.end = seq
				c.extendChain(g, seq)
			}
			sent[i].finish(seq, err)
		})
		c.open = append(refused, c.open[len(sent):]...)
	}
	return conflict
}

// rejectFenced sends back the appends that were checked under another fence.
func (c *commit) rejectFenced(g appendGuard) {
	c.open = slices.DeleteFunc(c.open, func(p *pendingAppend) bool {
		if p.fence != g.fence.Seq {
			p.finish(0, errFenced)
		}
		return p.fence != g.fence.Seq
	})
}

// rejectConflicts answers the appends whose own condition fails. Reading each subject
// costs no sync, however many conflict.
func (c *commit) rejectConflicts(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var reads errgroup.Group
	reads.SetLimit(minGroup)
	for _, p := range c.open {
		reads.Go(func() error {
			switch e, err := c.stream.last(ctx, p.subject); {
			case err != nil || e.Seq == p.live:
			case e.Seq == 0 && c.wasTrimmed(ctx, p):
				p.finish(0, errFenced)
			default:
				p.finish(0, translate("append to", c.stream.want.Name, ErrConflict))
			}
			return nil
		})
	}
	_ = reads.Wait()
	c.open = slices.DeleteFunc(c.open, func(p *pendingAppend) bool { return p.err != nil })
}

// wasTrimmed reports whether a new fence accounts for an expected entry that is gone.
func (c *commit) wasTrimmed(ctx context.Context, p *pendingAppend) bool {
	fence, err := c.stream.readFence(ctx)
	return err == nil && fence.Seq != p.fence
}
