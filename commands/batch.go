package commands

import (
	"context"
	"sync"
	"time"

	"github.com/jetlink/jetlink/internal/control"
	"github.com/jetlink/jetlink/internal/link"
)

const (
	// MaxBatch bounds the links in one batch.
	MaxBatch = 1000
	// batchTimeout bounds a batch whose items have to wait for one another.
	batchTimeout = 3 * commandTimeout
)

// Outcome is the result of one item of a batch.
type Outcome struct {
	Created
	Err error
}

// CreateAll runs up to MaxBatch creates at once and returns their outcomes in
// order. Each succeeds or fails alone. Of two items with the same name or the
// same idempotency key, the earlier goes first.
func (s *Service) CreateAll(ctx context.Context, by control.Key, requests []Create) []Outcome {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	outcomes := make([]Outcome, len(requests))
	byName, byKey := map[link.Ref]chan struct{}{}, map[string]chan struct{}{}
	state, _ := s.cfg.Control.Leased(time.Now())
	// Starting together lets the appends share one commit.
	var jobs []func()
	for i, request := range requests {
		c, err := s.newCreation(by, request)
		if err != nil {
			outcomes[i].Err = err
			continue
		}
		// IDs in the order of the items keep a listing in that order too.
		if _, err := c.spec.ExpiresAt(s.cfg.Now(), 0); err == nil && s.checkSpec(state, c.spec) == nil {
			c.spareID = s.ids.TryTake()
		}
		name, done := link.Ref{Domain: c.spec.Domain, Key: c.spec.Key}, make(chan struct{})
		earlier := [...]chan struct{}{byName[name], byKey[request.IdempotencyKey]}
		if name.Key != "" {
			byName[name] = done
		}
		if request.IdempotencyKey != "" {
			byKey[request.IdempotencyKey] = done
		}
		jobs = append(jobs, func() {
			defer close(done)
			for _, other := range earlier {
				if other != nil {
					<-other
				}
			}
			outcomes[i].Created, outcomes[i].Err = c.run(ctx)
		})
	}
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(job)
	}
	running.Wait()
	return outcomes
}
