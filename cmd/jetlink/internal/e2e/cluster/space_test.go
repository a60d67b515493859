//go:build unix

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
)

const (
	// smallStoreSize is quickly filled, and yet holds all that a long run keeps.
	smallStoreSize = "160MB"
	// ballast is a stream of another program, which takes the room.
	ballast      = "BALLAST"
	ballastBytes = 512 << 10
)

func spaceFaults() []fault {
	return []fault{
		{name: "fill the store to its reserve", rare: true, alone: true, needs: smallStore, inject: (*round).fillToReserve},
		{name: "fill the store to its limit", rare: true, alone: true, needs: smallStore, inject: (*round).fillToLimit},
	}
}

// fillToReserve excuses nobody from redirecting, and requires a block to work while creates do not.
func (r *round) fillToReserve() func() {
	gateway := r.gateways[0]
	name := r.newLink(gateway, r.rng.IntN(shards))
	room := r.metric(gateway, "jetlink_store_free_bytes") - r.metric(gateway, "jetlink_store_reserve_bytes")*3/4
	for range int(room) / ballastBytes {
		r.await(r.addBallast)
	}
	r.awaitMetric(gateway, "jetlink_store_free_bytes", func(free float64) bool { return free < r.metric(gateway, "jetlink_store_reserve_bytes") })
	r.until(http.StatusServiceUnavailable, func() history.Op { return r.create(gateway, draft{destination: r.newDestination("plain")}) })
	r.until(http.StatusOK, func() history.Op { return r.block(gateway, name) })
	r.changed.add(name)
	r.linger = shortBudget + time.Second
	return r.dropBallast
}

// fillToLimit goes on until NATS refuses, so that barriers fail and leases end.
func (r *round) fillToLimit() func() {
	for _, s := range r.Services {
		r.strike(s)
	}
	r.await(func() error {
		for {
			if err := r.addBallast(); refusedForRoom(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
	r.note("    NATS has no room")
	r.linger = shortBudget + time.Second
	return r.dropBallast
}

func refusedForRoom(err error) bool {
	const insufficientResources jetstream.ErrorCode = 10023
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == insufficientResources
}

func (r *round) addBallast() error {
	return r.Admin(r.t.Context(), func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.Stream(ctx, ballast)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: ballast, Replicas: len(r.Nodes)})
		}
		if err == nil {
			_, err = js.Publish(ctx, ballast, make([]byte, ballastBytes))
		}
		return err
	})
}

func (r *round) dropBallast() {
	r.await(func() error {
		return r.Admin(r.t.Context(), func(ctx context.Context, js jetstream.JetStream) error {
			if err := js.DeleteStream(ctx, ballast); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
				return fmt.Errorf("delete the ballast: %w", err)
			}
			return nil
		})
	})
}
