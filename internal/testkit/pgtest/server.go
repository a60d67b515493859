package pgtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/childtest"
)

// Server is a throwaway PostgreSQL on a free loopback port. It does not sync
// its files, so it survives Stop and Kill but not a crash of the machine.
type Server struct {
	bin, dir, password string
	port               *childtest.Port
	attributes         *syscall.SysProcAttr

	process *os.Process
	exited  chan struct{}
}

func findBinaries() (string, bool) {
	var candidates []string
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin"} {
		found, _ := filepath.Glob(filepath.Join(pattern, "initdb")) // the patterns are well-formed
		candidates = append(candidates, found...)
	}
	if onPath, err := exec.LookPath("initdb"); err == nil {
		if onPath, err = filepath.EvalSymlinks(onPath); err == nil {
			candidates = append(candidates, onPath)
		}
	}
	if len(candidates) == 0 {
		return "", false
	}
	return filepath.Dir(candidates[len(candidates)-1]), true
}

func launch(bin string) (*Server, error) {
	// Not t.TempDir, whose parent an unprivileged user cannot enter.
	dir, err := os.MkdirTemp("", "jetlink-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{bin: bin, dir: dir, password: rand.Text()}
	if err := s.initialize(false); err != nil {
		return nil, fmt.Errorf("start PostgreSQL from %s: %w", bin, err)
	}
	return s, nil
}

// initialize makes the server's files unless they exist, and starts it.
func (s *Server) initialize(keep bool) error {
	passwordFile := filepath.Join(s.dir, "password")
	err := os.WriteFile(passwordFile, []byte(s.password), 0o600)
	if err != nil {
		return err
	}
	if s.attributes, err = unprivileged(s.dir, passwordFile); err != nil {
		return err
	}
	if !keep {
		if err := s.removeAtExit(); err != nil {
			return err
		}
	}
	if _, err := os.Stat(filepath.Join(s.dir, "data")); err != nil {
		initdb := s.command("initdb", "-D", "data", "-U", "jetlink", "-A", "password", "--pwfile", passwordFile, "-E", "UTF8", "--no-locale", "--no-sync")
		if output, err := initdb.CombinedOutput(); err != nil {
			return fmt.Errorf("initdb: %w\n%s", err, output)
		}
	}
	if s.port, err = childtest.ReservePort(); err != nil {
		return err
	}
	return s.start()
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.attributes
	return cmd
}

// URL returns the connection string, which stays the same across restarts.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://jetlink:%s@127.0.0.1:%d/postgres?sslmode=disable", s.password, s.port.Number)
}

// Start starts a stopped server, and waits until it answers.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	var err error
	// The processes of a killed server take a moment to let go of its memory.
	for deadline := time.Now().Add(timeout / 4); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if err = s.start(); err == nil {
			return
		}
	}
	t.Fatal(err)
}

func (s *Server) start() error {
	if s.process != nil {
		return nil
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command("postgres", "-D", "data", "-p", strconv.Itoa(s.port.Number), "-h", "127.0.0.1",
		"-c", "unix_socket_directories=", "-c", "fsync=off", "-c", "max_connections=300")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the log says why it ended
	}()
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		if err = execute(s.URL(), "SELECT 1"); err == nil {
			return nil
		}
		select {
		case <-exited:
			deadline = time.Now()
		case <-time.After(25 * time.Millisecond):
		}
	}
	s.Kill()
	output, readErr := os.ReadFile(log.Name())
	return fmt.Errorf("PostgreSQL did not start: %w\n%s", errors.Join(err, readErr), output)
}

// Stop shuts the server down cleanly, ending its sessions.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Kill ends the server at once, so that the next start is a crash recovery.
func (s *Server) Kill() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	if s.process != nil {
		_ = s.process.Signal(signal) // it may have ended already
		<-s.exited
		s.process = nil
	}
}

// removeAtExit has a shell stop the server and remove its files once this process
// has ended, however it ends. The shell waits for the end of a pipe whose other
// descriptor is never closed.
func (s *Server) removeAtExit() error {
	cmd := exec.Command("sh", "-c", `read -r _; "$0" stop -m immediate -D data; rm -rf "$1"`, filepath.Join(s.bin, "pg_ctl"), s.dir)
	cmd.Dir = s.dir
	cmd.SysProcAttr = detached(s.attributes)
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // It also keeps the pipe from the garbage collector.
	return nil
}
