//go:build unix

package testbed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/jetlink/jetlink/internal/platform/retry"
	"github.com/jetlink/jetlink/internal/testkit/childtest"
	"github.com/jetlink/jetlink/internal/testkit/testbed/clock"
	"github.com/jetlink/jetlink/internal/testkit/testbed/disk"
)

// stopLimit is how long a process may take to shut down before it is killed.
const stopLimit = time.Minute

// Process is a program that keeps its addresses, data and log over restarts.
// One goroutine at a time may start and stop it.
type Process struct {
	Name string
	// HTTP is the base URL of a Jetlink process, or of a node's monitoring.
	HTTP string
	// Data is the folder that the process writes, and Log the file of its output.
	Data, Log string
	// Disk holds Data, and Clock sets the process's clocks. Each is nil unless Config asks for it.
	Disk  *disk.Disk
	Clock *clock.Clock

	binary    string
	args, env []string
	readyPath string
	// stopSignal, if set, takes the place of SIGTERM.
	stopSignal syscall.Signal

	running *exec.Cmd
	exited  chan struct{}
}

// Start starts the process, unless it runs. It does not wait for it to be ready.
func (p *Process) Start() error {
	if p.running != nil {
		return nil
	}
	log, err := os.OpenFile(p.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer discard(log)
	cmd := exec.Command(p.binary, p.args...)
	// In a group of its own it does not get the terminal's Ctrl-C, so the
	// processes can be stopped in order.
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.env, log, log, childtest.EndWithParent(syscall.SIGKILL)
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	exited := make(chan struct{})
	p.running, p.exited = cmd, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState keeps the outcome.
	}()
	return nil
}

// PID returns the ID of the running process.
func (p *Process) PID() int { return p.running.Process.Pid }

// Crashed returns an error if the process has ended without being told to.
func (p *Process) Crashed() error {
	if p.running == nil {
		return nil
	}
	select {
	case <-p.exited:
		return fmt.Errorf("%s ended by itself (%s); its log ends:\n%s", p.Name, p.running.ProcessState, p.Tail(2000))
	default:
		return nil
	}
}

// Tail returns up to the last n bytes of the log.
func (p *Process) Tail(n int) string {
	log, err := os.ReadFile(p.Log)
	if err != nil {
		return err.Error()
	}
	return string(log[max(len(log)-n, 0):])
}

func (p *Process) signal(s syscall.Signal) {
	if p.running != nil {
		_ = p.running.Process.Signal(s) // It fails only if the process has ended.
	}
}

// Pause freezes the process until Resume.
func (p *Process) Pause() { p.signal(syscall.SIGSTOP) }

// Resume lets a paused process go on.
func (p *Process) Resume() { p.signal(syscall.SIGCONT) }

// Kill is kill -9.
func (p *Process) Kill() {
	if p.running != nil {
		p.signal(syscall.SIGKILL)
		<-p.exited
		p.running = nil
	}
}

// Stop asks the process to shut down, and returns an error unless it does so cleanly.
func (p *Process) Stop() error {
	if p.running == nil {
		return nil
	}
	defer p.Kill()
	p.signal(cmp.Or(p.stopSignal, syscall.SIGTERM))
	p.Resume()
	select {
	case <-p.exited:
	case <-time.After(stopLimit):
		return fmt.Errorf("%s did not stop within %s", p.Name, stopLimit)
	}
	if !p.running.ProcessState.Success() {
		return fmt.Errorf("%s did not stop cleanly: %s", p.Name, p.running.ProcessState)
	}
	return nil
}

// Restart stops the process as Stop does, and starts it again.
func (p *Process) Restart() error {
	if err := p.Stop(); err != nil {
		return err
	}
	return p.Start()
}

// Wipe kills the process and deletes its data.
func (p *Process) Wipe() error {
	p.Kill()
	return os.RemoveAll(p.Data)
}

// Get returns the body of a page that must answer 200.
func (p *Process) Get(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.HTTP+path, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer discard(response.Body)
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<20))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s with %d: %s", p.Name, path, response.StatusCode, body)
	}
	return string(body), err
}

// AwaitReady waits until the process says that it is ready, or has ended.
func (p *Process) AwaitReady(ctx context.Context) error {
	err := Await(ctx, func() error {
		if p.Crashed() != nil {
			return nil
		}
		_, err := p.Get(ctx, p.readyPath)
		return err
	})
	if err != nil {
		return err
	}
	return p.Crashed()
}

// Await repeats an attempt until it succeeds. If the context ends first, it
// returns the last error that the attempt itself gave.
func Await(ctx context.Context, attempt func() error) error {
	for last := error(nil); ; {
		err := attempt()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("gave up waiting: %w", last)
		}
	}
}
