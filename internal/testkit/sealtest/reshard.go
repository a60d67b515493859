package sealtest

import (
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/history/sealed"
	"github.com/jetlink/jetlink/internal/jobs/reshard"
	"github.com/jetlink/jetlink/internal/jobs/seal"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/streams"
)

// Reshard does what `jetlink init --shards N --force` and a projector would, to a store
// with a history.
func Reshard(t testing.TB, store *streams.Store, shards int) {
	t.Helper()
	logger := natstest.Logger(t)
	stopMover := natstest.Run(t, (&reshard.Mover{Store: store, Logger: logger}).Run)
	stopSealer := natstest.Run(t, seal.New(seal.Config{Store: store, Grace: time.Hour, Now: time.Now, Logger: logger}).Run)
	must(t, reshard.Change{Store: store, Shards: shards, Force: true, Progress: func(string) {}}.Run(t.Context()))
	stopSealer()
	stopMover()
	// The sealer may have been stopped between publishing a version and loading it.
	_, err := sealed.Of(store).Refresh(t.Context())
	must(t, err)
}
