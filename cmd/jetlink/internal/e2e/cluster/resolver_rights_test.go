//go:build unix

package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/jetlink/jetlink/internal/api/rest"
	"github.com/jetlink/jetlink/internal/control"
	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
	"github.com/jetlink/jetlink/internal/testkit/webhooktest"
	"github.com/jetlink/jetlink/streams"
)

// checkResolverSecrets reads the control log as a resolver does.
func checkResolverSecrets(r *harness) {
	ctx, gateway, endpoint := r.t.Context(), r.gateways[0], webhooktest.New(r.t)
	var hook rest.Webhook
	add := request{method: http.MethodPost, path: "/api/v1/webhooks", secret: r.AdminKey, body: rest.CreateWebhook{URL: endpoint.URL + "/a-token"}}
	if status, _ := r.send(gateway, add, &hook); status != http.StatusCreated {
		r.t.Fatalf("adding a webhook answers %d", status)
	}
	r.newLink(gateway, 0)
	if got := endpoint.Await(1)[0].Target; got != "/a-token" {
		r.t.Errorf("a delivery went to %s", got)
	}
	var listed rest.Webhooks
	if must(r.t, r.read(gateway, "/api/v1/webhooks", &listed)); listed.Webhooks[0].URL != hook.URL {
		r.t.Errorf("the list shows %+v", listed)
	}
	wantHidden := func(store *streams.Store) {
		r.t.Helper()
		var log []byte
		head, err := store.Control().Head(ctx)
		must(r.t, errors.Join(err, store.Control().Walk(ctx, 0, head, func(e streams.Entry) error {
			log = append(log, e.Data...)
			return nil
		})))
		if !bytes.Contains(log, []byte(hook.ID)) || bytes.Contains(log, []byte(hook.Secret)) || bytes.Contains(log, []byte("a-token")) {
			r.t.Errorf("the control log is %s", log)
		}
	}
	wantHidden(r.storeAs("resolver"))

	// An archive holds the webhook as it was given, and a restore hides it again.
	file, target := filepath.Join(r.t.TempDir(), "backup.jetlink"), natstest.NewServer(r.t)
	client := []string{"--server", gateway.HTTP, "--key", r.AdminKey}
	jettest.Run(r.t, append(client, "backup", file, "--skip-click-totals")...).OK(r.t)
	jettest.Run(r.t, append(client, "webhooks", "remove", hook.ID)...).OK(r.t)
	jettest.Run(r.t, "restore", file, "--nats", target.URL()).OK(r.t)
	restored, err := streams.Open(ctx, target.Connect())
	must(r.t, err)
	wantHidden(restored)
	view, err := control.NewView(ctx, control.Config{
		Store: restored, Budget: time.Minute, Now: time.Now, Logger: natstest.Logger(r.t), Metrics: prometheus.NewRegistry(),
	})
	must(r.t, err)
	state, _ := view.Leased(time.Now())
	if got, err := view.Decrypt(ctx, state.Webhooks()[0]); err != nil || got.Secret != hook.Secret || got.URL != hook.URL {
		r.t.Errorf("the restored webhook is %+v: %v", got, err)
	}
	if secret, err := view.CookieSecret(ctx); err != nil || len(secret) == 0 || bytes.Equal(secret, state.Installation.PermutationKey) {
		r.t.Errorf("the cookies' key comes from the control log: %v", err)
	}
}

// checkResolverLimits requires that what a resolver may not do costs it nothing.
func checkResolverLimits(r *harness) {
	ctx, gateway, resolver := r.t.Context(), r.gateways[0], r.resolvers[1]
	conn := r.connect("resolver")
	must(r.t, conn.FlushTimeout(waitTimeout))
	barrier := "jetlink.barrier.format=2.JETLINK_LOG_0." + r.store.ID() + ".head"
	if err := conn.Publish(barrier, make([]byte, 65<<10)); !errors.Is(err, nats.ErrMaxPayload) {
		r.t.Errorf("a large barrier gave %v", err)
	}

	// With no projector, it reads a long stretch of the log without a consumer.
	r.projectors[0].Pause()
	defer r.projectors[0].Resume()
	batch := rest.Batch[rest.CreateLink]{Links: make([]rest.CreateLink, 1000)}
	for i := range batch.Links {
		// With an expiry, the history's checker passes over them.
		batch.Links[i] = rest.CreateLink{LongURL: "https://example.com/many", TTLSeconds: rest.Some(int64(3600))}
	}
	var made rest.Results
	resolver.Pause()
	r.await(func() error {
		made = rest.Results{}
		status, _ := r.send(gateway, request{method: http.MethodPost, path: "/api/v1/urls/batch", secret: r.AdminKey, body: batch}, &made)
		if len(made.Results) != len(batch.Links) || slices.ContainsFunc(made.Results, func(item rest.Result) bool { return item.Link == nil }) {
			return fmt.Errorf("the batch gave %d, and not every link", status)
		}
		return nil
	})
	resolver.Resume()
	for _, result := range made.Results {
		r.await(func() error {
			if status, _ := r.send(resolver, request{method: http.MethodGet, path: result.Link.Path}, nil); status != http.StatusFound {
				return fmt.Errorf("%s answers %d", result.Link.Path, status)
			}
			return nil
		})
	}
	r.awaitMetric(resolver, "jetlink_clicks_backlog", func(n float64) bool { return n == 0 })
	r.until(http.StatusNotFound, func() history.Op { return r.visit(resolver, r.newAlias()) })

	// The api role now purges the control log's barriers.
	r.await(func() error {
		var entries uint64
		end, err := r.store.Control().End(ctx)
		err = errors.Join(err, r.store.Control().Read(ctx, 0, end, func(batch []streams.Entry) error {
			entries += uint64(len(batch))
			return nil
		}))
		if err == nil && entries == end {
			err = errors.New("the control log still has every barrier")
		}
		return err
	})
}
