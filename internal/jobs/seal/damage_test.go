package seal_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetlink/jetlink/commands"
	"github.com/jetlink/jetlink/internal/domain/link"
	"github.com/jetlink/jetlink/internal/domain/problem"
	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/history"
	"github.com/jetlink/jetlink/internal/history/sealed"
	"github.com/jetlink/jetlink/internal/history/storage"
	"github.com/jetlink/jetlink/internal/jobs/repair"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/storetest"
)

func TestALostFenceFreesNoName(t *testing.T) {
	t.Parallel()
	for name, subject := range map[string]string{"all of it": "*", "its first entry": "fence-0", "another entry": "fence-7"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, _ := newFixture(t, storetest.Config{})
			ctx, view := t.Context(), sealed.Of(f.Store)
			links := f.CreateAll(alias("first"), alias("second"), alias("third"))
			storetest.Must(t, view.Seal(ctx, 0, 3))
			shard, version := f.Store.Shards()[0], view.Current().Pointer().Version
			storetest.Must(t, errors.Join(shard.Trim(ctx, 1, version), shard.Trim(ctx, 3, version)))
			links = append(links, f.Create(alias("live")))
			storetest.Must(t, f.Store.Integrity().Witness(ctx))

			log := must(must(jetstream.New(f.Server.Connect())).Stream(ctx, "JETLINK_LOG_0"))
			storetest.Must(t, log.Purge(ctx, jetstream.WithPurgeSubject("jetlink.barrier.*.*."+subject)))
			wantEachName := func(kind problem.Kind) *storetest.Fixture {
				t.Helper()
				process := storetest.Open(t, storetest.Config{Server: f.Server, History: f.History})
				for _, l := range links {
					draft := alias(l.Ref.Key.Name())
					if _, err := process.Commands.Create(ctx, f.Admin, commands.Create{Draft: draft}); !problem.Is(err, kind) {
						t.Fatalf("creating %s again gave %v", l.Ref, err)
					}
				}
				return process
			}
			damaged := wantEachName(problem.Unavailable)
			if err := damaged.Store.Integrity().Check(ctx); !errors.Is(err, eventlog.ErrDamaged) {
				t.Fatalf("the check gave %v", err)
			}

			plan := must(repair.Make(ctx, repair.Config{Store: damaged.Store, DB: damaged.DB, History: storage.Folder(f.History), Now: f.Now}))
			defer plan.Close()
			storetest.Must(t, plan.Apply(ctx, false))
			repaired := wantEachName(problem.NameTaken)
			for _, l := range links {
				must(repaired.Commands.Edit(ctx, f.Admin, l.Ref, link.Edit{Title: new("edited")}, nil))
			}
			wantWholeLog(t, repaired, len(links))
			storetest.Must(t, repaired.Store.Integrity().Check(ctx))
		})
	}
}

func TestNothingIsTrimmedThatTheStorageHasLost(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	log := f.Store.Shards()[0].Log
	f.Generate(2 * keep)
	storetest.Must(t, sealed.Of(f.Store).Seal(t.Context(), 0, 2*keep))
	for _, pattern := range []string{"*.events", "*.manifest"} {
		path := must(filepath.Glob(filepath.Join(f.History, pattern)))[0]
		whole := must(os.ReadFile(path))
		storetest.Must(t, os.WriteFile(path, whole[1:], 0o600))
		if fault, ok := errors.AsType[*history.FileError](settle(t, sealer)); !ok || fault.Name != filepath.Base(path) {
			t.Errorf("with %s damaged, the sealer said %v", path, fault)
		}
		wantLive(t, log, 2*keep, 2*keep)
		storetest.Must(t, os.WriteFile(path, whole, 0o600))
	}
	storetest.Must(t, settle(t, sealer))
	wantLive(t, log, keep, keep)
}

func TestNothingIsTrimmedBesideAnUnsharedCopy(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	ctx, unshared := t.Context(), t.TempDir()
	storetest.Must(t, os.CopyFS(unshared, os.DirFS(f.History)))
	other := storetest.Open(t, storetest.Config{Server: f.Server, History: unshared})
	natstest.Run(t, sealed.Of(other.Store).Run)
	f.Generate(2 * keep)
	storetest.Must(t, sealed.Of(f.Store).Seal(ctx, 0, keep))
	natstest.Eventually(t, "the other process objects", func() bool { return f.Store.CheckHistoryShared(ctx) != nil })
	if err := settle(t, sealer); err == nil || !strings.Contains(err.Error(), "lacks the newest files") {
		t.Errorf("the sealer said %v", err)
	}
	wantLive(t, f.Store.Shards()[0].Log, 2*keep, 2*keep)
	other.Create(alias("served-meanwhile"))
}

func TestSealedClaimsOutliveTheLossOfTheirFence(t *testing.T) {
	t.Parallel()
	f, sealer := newFixture(t, storetest.Config{})
	ctx, requests := t.Context(), keyedCreates(2*keep)
	first := must(f.Commands.Create(ctx, f.Admin, requests[0]))
	f.Commands.CreateAll(ctx, f.Admin, requests[1:])
	storetest.Must(t, settle(t, sealer))
	wantLive(t, f.Store.Claims().Log(), keep, keep)

	js := must(jetstream.New(f.Server.Connect()))
	storetest.Must(t, must(js.Stream(ctx, f.Store.Claims().Stream())).Purge(ctx))
	if again := must(f.Commands.Create(ctx, f.Admin, requests[0])); again.Link.Ref != first.Link.Ref {
		t.Errorf("one key gave %s and then %s", first.Link.Ref, again.Link.Ref)
	}
}
