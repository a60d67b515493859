package commands

import (
	"context"
	"encoding/json"

	"github.com/jetlink/jetlink/internal/control"
	"github.com/jetlink/jetlink/internal/link"
	"github.com/jetlink/jetlink/streams"
)

// historyPage bounds the events in one page of a history.
const historyPage = 1000

func leave(_ context.Context, l link.Link) (link.Change, error) { return link.Change{Link: l}, nil }

// Get returns a link with every change that was acknowledged before the call. It
// needs the read scope.
func (s *Service) Get(ctx context.Context, by control.Key, ref link.Ref) (link.Link, error) {
	return s.changeLink(ctx, by, control.ScopeRead, ref, leave)
}

// History is a page of a link's events, oldest first, exactly as stored.
type History struct {
	Events []json.RawMessage
	// Next continues after this page. It is zero on the last.
	Next uint64
}

// History returns up to 1,000 of a link's events, from the start if after is
// zero. It needs the read scope.
func (s *Service) History(ctx context.Context, by control.Key, ref link.Ref, after uint64) (History, error) {
	if err := by.Require(control.ScopeRead); err != nil {
		return History{}, err
	}
	last, err := s.change(ctx, by, control.ScopeRead, ref, leave)
	if err != nil {
		return History{}, err
	}
	if last.Link.Retired() {
		// The earlier events hold the destination, and may not be purged yet.
		after = max(after, last.seq-1)
	}
	page := History{Events: []json.RawMessage{}}
	err = s.persist(ctx, func(ctx context.Context) error {
		for after < last.seq && len(page.Events) < historyPage {
			e, err := s.cfg.Store.ShardOf(ref).LoadAfter(ctx, ref, after)
			if err != nil {
				return err
			}
			if e.Seq == 0 {
				return streams.ErrConflict // A server that is behind answered.
			}
			page.Events, after = append(page.Events, e.Data), e.Seq
		}
		return nil
	})
	if after < last.seq {
		page.Next = after
	}
	return page, err
}
