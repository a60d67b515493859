package commands

import (
	"context"

	"github.com/jetlink/jetlink/internal/control"
)

// write is persist for a command that changes something. It reports success
// only under a permit that outlasted the append, which is what lets a final
// backup hold every acknowledged change.
func (s *Service) write(ctx context.Context, attempt func(context.Context) error) error {
	var permit control.Permit
	renew := func(ctx context.Context) (err error) {
		permit, err = s.cfg.Control.PermitWrites(ctx)
		return err
	}
	err := s.persist(ctx, func(ctx context.Context) error {
		if err := renew(ctx); err != nil {
			return err
		}
		return attempt(ctx)
	})
	if err != nil || permit.Valid() {
		return err
	}
	if err := s.persist(ctx, renew); err != nil {
		return unconfirmed(err)
	}
	return nil
}
