//go:build unix

package cluster

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/platform/natsd"
	"github.com/jetlink/jetlink/internal/testkit/jettest"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/sealtest"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
	"github.com/jetlink/jetlink/internal/testkit/testbed/history"
	"github.com/jetlink/jetlink/streams"
)

// cutAllInOne cuts the power of the default set-up: one process, with NATS, the history and
// SQLite in its data folder. The cuts come in turn just after a trim, when only the new
// files hold what NATS has dropped, and at any moment of a fill.
func cutAllInOne(t *testing.T, rng *rand.Rand, cuts int) outcome {
	w, s := startAllInOne(t, rng)
	var spans []span
	for i := range cuts {
		r, from := &round{workload: w, rng: fork(rng), tail: filledTail{gateway: s}}, w.Now()
		if i%2 == 0 {
			r.fillUntilTrim()
		} else {
			delay := time.Duration(rng.IntN(2000)) * time.Millisecond
			w.running.Go(func() { r.addFiller(2*liveEvents, 0) })
			time.Sleep(delay)
		}
		w.note("cut the power")
		r.cutPower(&s.Process)()
		w.through(func() { w.newCode(s) })
		w.note("    everything works")
		spans = append(spans, span{from: from, to: w.Now()})
	}
	w.finish()
	jettest.Run(t, "verify", "--server", s.HTTP, "--key", w.AdminKey).OK(t)
	must(t, s.Stop())
	w.openEmbedded(s.Data)
	w.judge()
	return outcome{w, spans, cuts}
}

func startAllInOne(t *testing.T, rng *rand.Rand) (*workload, *testbed.Service) {
	r := startHarness(t, testbed.Config{Jetlink: jettest.Binary(t), Embedded: true, Disks: true})
	s, err := r.Add(testbed.ServiceConfig{Name: "all-in-one", Roles: "all", Budget: fullBudget(), Args: append(serveFlags(),
		"--live-events", strconv.Itoa(liveEvents), "--log-level", "debug",
	)})
	must(t, err)
	must(t, s.AwaitReady(withTimeout(t)))
	key, err := os.ReadFile(filepath.Join(s.Data, "admin.key"))
	must(t, err)
	r.AdminKey = strings.TrimSpace(string(key))
	r.client = newClient(t.Context(), r.AdminKey)
	all := []*testbed.Service{s}
	r.gateways, r.resolvers, r.projectors = all, all, all
	w := &workload{harness: r, anchors: []string{r.newCode(s)}}
	w.start(fork(rng))
	return w, s
}

// newCode makes a link with a generated code, however many attempts that takes.
func (r *harness) newCode(gateway *testbed.Service) string {
	d := draft{destination: r.newDestination(keyedMark)}
	return r.until(http.StatusCreated, func() history.Op { return r.create(gateway, d) }).Link.Name
}

// fillUntilTrim needs no connection to NATS, which an embedded server does not take.
func (r *round) fillUntilTrim() {
	before := r.sealings().trims
	r.addFiller(2*liveEvents, 0)
	r.await(func() error {
		if r.sealings().trims == before {
			return errors.New("nothing has been trimmed")
		}
		return nil
	})
}

// openEmbedded opens the store of a process that has stopped.
func (r *harness) openEmbedded(data string) {
	server, err := natsd.Start(natsd.EmbeddedConfig{Dir: filepath.Join(data, "nats"), Logger: natstest.Logger(r.t)})
	must(r.t, err)
	r.t.Cleanup(server.Stop)
	conn, err := server.Connect()
	must(r.t, err)
	r.t.Cleanup(conn.Close)
	r.store, err = streams.Open(r.t.Context(), conn)
	must(r.t, err)
	sealtest.Attach(r.t, r.store, filepath.Join(data, "history"))
}
