package api

import (
	"net/http"
	"time"

	"github.com/jetlink/jetlink/internal/control"
	"github.com/jetlink/jetlink/internal/rest"
)

func (s *Server) me(c *call) error {
	state, err := s.cfg.Control.Fresh(c.ctx)
	if err != nil {
		return err
	}
	me := rest.Me{
		KeyID: c.key.ID, Owner: c.key.Owner, Scopes: scopeNames(c.key.Scopes), ExpiresAt: nullIfZero(c.key.ExpiresAt),
		BaseURL: s.cfg.Site.BaseURL(), Domains: []string{}, Version: s.cfg.Version,
	}
	if stop, stopped := state.WriteStop(); stopped {
		me.WritesStoppedAt = new(stop.At.UTC())
	}
	for _, domain := range state.Domains() {
		me.Domains = append(me.Domains, domain.Host)
	}
	return c.reply(http.StatusOK, me)
}

func scopeNames(scopes []control.Scope) []string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return names
}

func nullIfZero(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}
