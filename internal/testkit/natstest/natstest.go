// Package natstest gives tests real NATS servers inside their own process, on
// loopback, and a way to wait for what happens in the background.
package natstest

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/jetlink/jetlink/internal/platform/natsd"
	"github.com/jetlink/jetlink/internal/testkit/childtest"
	"github.com/jetlink/jetlink/streams"
)

// Timeout is how long a test waits for something that must happen.
const Timeout = 60 * time.Second

// Server is a JetStream server that keeps its port and its files over a restart.
type Server struct {
	t       testing.TB
	options *server.Options
	running *server.Server
}

// NewServer starts a single server that is stopped with the test.
func NewServer(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, "single")
	s.Start()
	return s
}

func newServer(t testing.TB, name string) *Server {
	s := &Server{t: t, options: &server.Options{
		ServerName: name, Host: "127.0.0.1", Port: FreePort(t), NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: t.TempDir(), SyncAlways: true, JetStreamMaxStore: 1 << 40,
	}}
	t.Cleanup(s.Stop)
	return s
}

// NewCluster starts three servers and waits until they have a leader.
func NewCluster(t testing.TB) []*Server {
	t.Helper()
	return NewClusterOf(t, 3, func(int, *server.Options) {})
}

// NewClusterOf is NewCluster for any number of servers, whose options it lets a test change.
func NewClusterOf(t testing.TB, size int, change func(node int, options *server.Options)) []*Server {
	t.Helper()
	nodes, routes := make([]*Server, size), make([]string, size)
	for i := range nodes {
		nodes[i] = newServer(t, fmt.Sprintf("node%d", i))
		nodes[i].options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: FreePort(t)}
		routes[i] = fmt.Sprintf("nats://127.0.0.1:%d", nodes[i].options.Cluster.Port)
		change(i, nodes[i].options)
	}
	for _, node := range nodes {
		node.options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		node.Start()
	}
	Eventually(t, "the cluster has a leader that knows every node", func() bool {
		for _, node := range nodes {
			if node.running.JetStreamIsLeader() && len(node.running.JetStreamClusterPeers()) == len(nodes) {
				return true
			}
		}
		return false
	})
	return nodes
}

// Configure changes the options of a server's next start.
func (s *Server) Configure(change func(*server.Options)) { change(s.options) }

// Start starts a server that was stopped.
func (s *Server) Start() {
	s.t.Helper()
	running, err := server.NewServer(s.options.Clone())
	if err != nil {
		s.t.Fatal(err)
	}
	running.SetLogger(fatalLog{s.t}, false, false)
	running.Start()
	s.running = running
	if !running.ReadyForConnections(Timeout) {
		s.t.Fatal("the NATS server did not start")
	}
}

// Stop shuts the server down, if it runs.
func (s *Server) Stop() {
	if s.running == nil {
		return
	}
	s.running.Shutdown()
	s.running.WaitForShutdown()
	s.running = nil
	for _, port := range []int{s.options.Port, s.options.Cluster.Port} {
		if port == 0 {
			continue
		}
		if err := childtest.AwaitClosed(port); err != nil {
			s.t.Error(err)
		}
	}
}

// fatalLog tells the test why a server cannot start.
type fatalLog struct{ t testing.TB }

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}

func (l fatalLog) Fatalf(format string, args ...any) { l.t.Logf("NATS: "+format, args...) }

// StreamDir returns the folder in which the server keeps a stream's files.
func (s *Server) StreamDir(stream string) string {
	return filepath.Join(s.options.StoreDir, "jetstream", server.DEFAULT_GLOBAL_ACCOUNT, "streams", stream)
}

// URL returns the server's address.
func (s *Server) URL() string { return fmt.Sprintf("nats://127.0.0.1:%d", s.options.Port) }

// Connect returns a connection like the service's, closed with the test.
func (s *Server) Connect() *nats.Conn {
	s.t.Helper()
	conn, err := natsd.Connect(natsd.Remote{URLs: s.URL()}, Logger(s.t))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	return conn
}

// NewStore creates and activates a store. Its control log is empty.
func (s *Server) NewStore(layout streams.Layout) *streams.Store {
	s.t.Helper()
	store, err := streams.Create(s.t.Context(), s.Connect(), layout)
	if err == nil {
		err = store.Activate(s.t.Context())
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return store
}

// FreePort returns a loopback port that nothing listens on, and that is kept for the test.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := childtest.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(port.Close)
	return port.Number
}

// Eventually polls until a condition holds, and fails the test after Timeout.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Run runs background work until the test ends or stop is called, which waits
// for it. An error from the work fails the test.
func Run(t testing.TB, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			t.Errorf("background work failed: %v", err)
		}
	})
	stop = func() { cancel(); done.Wait() }
	t.Cleanup(stop)
	return stop
}

// Logger writes to the test's log, and falls silent when the test has ended.
func Logger(t testing.TB) *slog.Logger {
	w := &testWriter{t: t}
	t.Cleanup(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.t = nil
	})
	return slog.New(slog.NewTextHandler(w, nil))
}

type testWriter struct {
	mu sync.Mutex
	t  testing.TB
}

func (w *testWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.t != nil {
		w.t.Log(strings.TrimSpace(string(line)))
	}
	return len(line), nil
}

// Subscribers returns the subscribers' port as the service sets it up.
func Subscribers(listen, secretFile string) natsd.Subscribers {
	return natsd.Subscribers{
		Listen: listen, SecretFile: secretFile,
		Access: natsd.Access(streams.AccessForSubscribers(natsd.ServiceAccount, natsd.SubscriberAccount)),
	}
}
