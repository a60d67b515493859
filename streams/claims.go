package streams

import (
	"context"
	"time"
)

// sealedRevision marks the revision of a claim that was read from the history, which
// keeps no sequence for it. The rest of such a revision is the claim's time.
const sealedRevision = 1 << 63

// Log returns the stream of the registers, for Jetlink's sealer.
func (r *Registers) Log() Log { return Log{r.stream} }

// Read passes fn the values that were stored in (after, through], oldest first.
func (r *Registers) Read(ctx context.Context, after, through uint64, fn func(Register) error) error {
	return r.stream.log.Walk(ctx, after, through, func(e Entry) error { return fn(r.register(e)) })
}

func (r *Registers) newWrite(name string, value []byte, expected uint64) *write {
	return &write{subject: r.subject(name), data: value, expected: expected, lastSealed: func(ctx context.Context) (uint64, error) {
		e, err := r.sealedClaim(ctx, name)
		return e.Seq, err
	}}
}

// loadSealed asks the history even without a fence, since one that was lost looks like one that has aged out.
func (r *Registers) loadSealed(ctx context.Context, name string) (Entry, error) {
	fence, err := r.stream.readFence(ctx)
	if err == nil {
		err = r.stream.history().Reach(ctx, fence.Version)
	}
	if err != nil {
		return Entry{}, err
	}
	return r.sealedClaim(ctx, name)
}

// sealedClaim ends a claim's life when NATS would have.
func (r *Registers) sealedClaim(ctx context.Context, name string) (Entry, error) {
	d, err := r.stream.known(ctx)
	if err != nil {
		return Entry{}, err
	}
	e, err := r.stream.history().Claim(ctx, name)
	life := d.info.Config.MaxAge
	if err != nil || e.Time.IsZero() || life != 0 && time.Since(e.Time) > life {
		return Entry{}, err
	}
	e.Seq, e.Subject = sealedRevision|uint64(e.Time.UnixNano()), r.subject(name)
	return e, nil
}
