package commands

import (
	"context"

	"github.com/jetlink/jetlink/internal/control"
	"github.com/jetlink/jetlink/internal/link"
)

// Block stops a link from redirecting. It needs the admin scope, and repeating
// it is no error.
func (s *Service) Block(ctx context.Context, by control.Key, ref link.Ref, reason string) (link.Link, error) {
	return s.changeLink(ctx, by, control.ScopeAdmin, ref, func(_ context.Context, l link.Link) (link.Change, error) {
		return l.Block(by.Actor(), reason, s.cfg.Now())
	})
}

// Unblock lifts a link's own block. It needs the admin scope, and repeating it
// is no error.
func (s *Service) Unblock(ctx context.Context, by control.Key, ref link.Ref, reason string) (link.Link, error) {
	return s.changeLink(ctx, by, control.ScopeAdmin, ref, func(_ context.Context, l link.Link) (link.Change, error) {
		return l.Unblock(by.Actor(), reason, s.cfg.Now())
	})
}
