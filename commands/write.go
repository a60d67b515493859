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
	err := s.persist(ctx, func(ctx context.Context) (err error) {
		if permit, err = s.cfg.Control.PermitWrites(ctx); err != nil {
			return err
		}
		return attempt(ctx)
	})
	if err != nil {
		return err
	}
	return s.outlast(ctx, permit)
}

// outlast returns nil if what was just stored under a permit may be acknowledged.
func (s *Service) outlast(ctx context.Context, permit control.Permit) error {
	if permit.Valid() {
		return nil
	}
	err := s.persist(ctx, func(ctx context.Context) error {
		_, err := s.cfg.Control.PermitWrites(ctx)
		return err
	})
	if err != nil {
		return unconfirmed(err)
	}
	return nil
}
