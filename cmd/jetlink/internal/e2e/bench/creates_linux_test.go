package bench_test

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	jetlink "github.com/jetlink/jetlink/cmd/jetlink/internal/service"
	"github.com/jetlink/jetlink/internal/platform/natsd"
	"github.com/jetlink/jetlink/streams"
)

const createLength = 3 * time.Second

// create returns a run of creates. Its time ends when the projections have caught
// up, and its count is the events that were stored.
func (s *service) create(mode string) func() sample {
	var lines []byte
	for i := range 10_000 {
		lines = fmt.Appendln(lines, destination(i))
	}
	destinations := filepath.Join(s.b.TempDir(), "destinations")
	must(s.b, os.WriteFile(destinations, lines, 0o600))
	s.process().pause()
	return func() sample {
		s.process().resume()
		defer s.process().pause()
		const appended = "jetlink_events_appended_total"
		before, cpu, began := s.Metric(appended), s.process().cpu(s.b), time.Now()
		requests := load{url: s.URL, mode: mode, arguments: []string{s.Key, destinations}, cores: bothCores, connections: clients, length: createLength}.measure(s.b, s.process()).count
		s.settle()
		result := sample{seconds: time.Since(began).Seconds(), count: s.Metric(appended) - before, cpu: s.process().cpu(s.b) - cpu}
		if mode == "batch" {
			requests *= 100
		}
		if result.count < requests {
			s.b.Fatalf("%.0f links were acknowledged and %.0f stored", requests, result.count)
		}
		return result
	}
}

// bareAppends returns a run of checked 200-byte appends to a nats-server of its own.
func bareAppends(b *testing.B) func() sample {
	url, server := startNATS(b, b.TempDir(), bothCores)
	conn, err := nats.Connect(url)
	must(b, err)
	b.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(b, err)
	_, err = js.CreateStream(b.Context(), jetstream.StreamConfig{Name: "BARE", Subjects: []string{"bare.>"}})
	must(b, err)
	server.pause()
	return func() sample {
		server.resume()
		defer server.pause()
		var count atomic.Int64
		var writers errgroup.Group
		cpu, began := server.cpu(b), time.Now()
		for range clients {
			writers.Go(func() error {
				for payload := make([]byte, 200); time.Since(began) < createLength; count.Add(1) {
					if _, err := js.Publish(b.Context(), "bare."+rand.Text(), payload, jetstream.WithExpectLastSequencePerSubject(0)); err != nil {
						return err
					}
				}
				return nil
			})
		}
		must(b, writers.Wait())
		return sample{count: float64(count.Load()), seconds: time.Since(began).Seconds(), cpu: server.cpu(b) - cpu}
	}
}

// emptyStore returns a data folder whose claims last for the given time, where
// zero means the usual day.
func emptyStore(b *testing.B, claimLife time.Duration) string {
	data := filepath.Join(b.TempDir(), "data")
	folder, err := jetlink.LockFolder(data)
	must(b, err)
	defer folder.Close()
	connection, err := folder.Embed(natsd.Subscribers{}, slog.New(slog.DiscardHandler))
	must(b, err)
	defer connection.Close()
	_, err = connection.Init(b.Context(), streams.Layout{ClaimLife: claimLife})
	must(b, err)
	return data
}

func BenchmarkCreates(b *testing.B) {
	for _, c := range []struct {
		mode, measure, target string
		least                 float64
	}{
		{"create", "Creates over HTTP, 64 clients", "≥ 1.0× bare appends", 1},
		{"keyed", "The same with `Idempotency-Key`, while old claims expire", "≥ 0.7× bare appends", .7},
		{"batch", "The same in batches of 100", "≥ 3× bare appends", 3},
	} {
		b.Run(c.mode, func(b *testing.B) {
			// With this life, one run's claims fall due during the next.
			s := startService(b, emptyStore(b, 2*createLength), bothCores)
			result := compare(rounds(), s.create(c.mode), bareAppends(b))
			report(b, c.measure, c.target, result.ratio >= c.least, "%s", result)
		})
	}
}
