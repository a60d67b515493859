package jettest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/natstest"
)

const (
	// AdminKey is the first admin key of every store that Start makes.
	AdminKey = "an-admin-key-for-tests-0123456789abcdef"
	// maxLog bounds what is kept of a process's log; the end is kept.
	maxLog = 1 << 20
)

// Options describes a process. The zero value is an all-in-one service.
type Options struct {
	// Args follow `jetlink serve --listen ... --data ...`.
	Args []string
	Env  []string
	// Data is a new folder by default.
	Data string
	// Binary is that of Binary by default.
	Binary string
	// Wrap is a command that runs the binary in its own place, such as taskset.
	Wrap []string
	// GenerateKey leaves the first admin key to the service.
	GenerateKey bool
}

// Server is a process of jetlink serve. It keeps its port and its data over a
// restart. Its methods that start and stop it are not for concurrent use.
type Server struct {
	// URL is its address, such as http://127.0.0.1:34567.
	URL string
	// TLSURL is its address for HTTPS since the last start, if it has --tls-listen.
	TLSURL string
	// Key is the API key that Do and Run use.
	Key  string
	Data string
	// Options may be changed for the next start.
	Options Options

	t         testing.TB
	listen    string
	transport *http.Transport
	log       *logBuffer
	cmd       *exec.Cmd
	exited    chan struct{}
}

// Start starts a service with flags, and waits until it is ready.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := New(t, Options{Args: args})
	s.Start()
	return s
}

// New returns a service that has not started. It is killed with the test, which
// fails if it crashed or met a data race, and shows its log on failure.
func New(t testing.TB, options Options) *Server {
	t.Helper()
	transport := &http.Transport{MaxIdleConnsPerHost: 128}
	s := &Server{Key: AdminKey, Data: options.Data, Options: options, t: t, log: &logBuffer{}, transport: transport}
	s.listen = fmt.Sprint("127.0.0.1:", natstest.FreePort(t))
	if s.Data == "" {
		s.Data = filepath.Join(t.TempDir(), "data")
	}
	t.Cleanup(func() {
		s.Kill()
		if crashed(s.Log()) {
			t.Errorf("the service at %s crashed or met a data race", s.URL)
		}
		if t.Failed() {
			t.Logf("the log of %s:\n%s", s.URL, s.Log())
		}
	})
	return s
}

// Start starts the process and waits until it is ready.
func (s *Server) Start() {
	s.t.Helper()
	s.Launch()
	natstest.Eventually(s.t, "the service is ready", func() bool {
		if !s.Running() {
			s.t.Fatal("the service ended before it was ready")
		}
		answer, err := s.Try(Request{Path: "/-/ready"})
		return err == nil && answer.Status == http.StatusOK
	})
}

// Launch starts the process and waits until it has opened its store.
func (s *Server) Launch() {
	s.t.Helper()
	if !s.TryLaunch() {
		s.t.Fatal("the service did not start")
	}
}

// TryLaunch is Launch for a process that may refuse to start. It reports whether it did start.
func (s *Server) TryLaunch() bool {
	s.t.Helper()
	o := s.Options
	if o.Binary == "" {
		o.Binary = Binary(s.t)
	}
	args := append(append([]string{}, o.Wrap...), o.Binary, "serve", "--json", "--listen", s.listen, "--data", s.Data)
	if !o.GenerateKey {
		args = append(args, "--admin-key", AdminKey)
	}
	cmd := command(context.Background(), args[0], o.Env, append(args[1:], o.Args...))
	stdout, writer, err := os.Pipe()
	if err != nil {
		s.t.Fatal(err)
	}
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr = writer, s.log
	if err := errors.Join(cmd.Start(), writer.Close()); err != nil {
		s.t.Fatal(err)
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() { _ = cmd.Wait(); close(exited) }()

	_ = stdout.SetReadDeadline(time.Now().Add(3 * natstest.Timeout))
	var start struct{ Server, TLSServer, AdminKey string }
	if line, err := bufio.NewReader(stdout).ReadBytes('\n'); err != nil || json.Unmarshal(line, &start) != nil {
		if !errors.Is(err, io.EOF) { // One that has closed its output is ending by itself.
			s.Kill()
		}
		<-exited
		return false
	}
	if s.URL == "" {
		s.URL = start.Server
	}
	s.TLSURL = start.TLSServer
	if start.AdminKey != "" {
		s.Key = start.AdminKey
	}
	return true
}

// Running reports whether the process has started and not ended.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.cmd != nil
	}
}

// PID returns the process's ID.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Signal sends the process a signal, such as SIGSTOP or SIGCONT.
func (s *Server) Signal(signal os.Signal) {
	s.t.Helper()
	if err := s.cmd.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

// Stop ends the process gracefully, and fails the test unless it exits with 0.
func (s *Server) Stop() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	if status := s.Wait(); status != 0 {
		s.t.Fatalf("the service exited with %d", status)
	}
}

// Wait returns the exit status once the process has ended.
func (s *Server) Wait() int {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(natstest.Timeout):
		s.Signal(syscall.SIGQUIT)
		<-s.exited
		s.t.Fatal("the service did not end")
	}
	s.transport.CloseIdleConnections()
	return s.cmd.ProcessState.ExitCode()
}

// Kill is kill -9, and waits for the end. It does nothing if none is running.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // It may have ended already.
		<-s.exited
		s.transport.CloseIdleConnections()
	}
}

// Log returns what the process has logged, over all its starts.
func (s *Server) Log() string { return s.log.String() }

// Run runs a client command against the service.
func (s *Server) Run(args ...string) Result {
	s.t.Helper()
	return RunWith(s.t, s.Env(), args...)
}

// Env returns the environment that points client commands at the service.
func (s *Server) Env() []string { return []string{"JETLINK_SERVER=" + s.URL, "JETLINK_KEY=" + s.Key} }

type logBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.data = append(b.data, p...); len(b.data) > 2*maxLog {
		b.data = append([]byte{}, b.data[len(b.data)-maxLog:]...)
	}
	return len(p), nil
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data)
}
