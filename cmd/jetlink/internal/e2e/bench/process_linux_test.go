package bench_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/childtest"
)

// Redirects are measured with the server on one core and the load on another.
const serverCore, loadCore, bothCores = "0", "1", "0,1"

// process is the ID of one that the benchmark started.
type process int

func (p process) pause()  { _ = syscall.Kill(int(p), syscall.SIGSTOP) }
func (p process) resume() { _ = syscall.Kill(int(p), syscall.SIGCONT) }

// pin keeps all of the process's threads on some cores.
func (p process) pin(b *testing.B, cores string) {
	command(b, "taskset", "-a", "-p", "-c", cores, strconv.Itoa(int(p)))
}

// yield lets the process run on both cores, but only while no other wants to.
func (p process) yield(b *testing.B) {
	p.pin(b, bothCores)
	command(b, "chrt", "--idle", "-a", "-p", "0", strconv.Itoa(int(p)))
}

// stat returns a number from /proc/PID/stat, counting from the field after the name.
func (p process) stat(b *testing.B, field int) float64 {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p))
	must(b, err)
	return number(b, strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))[field])
}

// cpu returns the seconds that the process has spent on a processor.
func (p process) cpu(b *testing.B) float64 {
	const user, system, ticksPerSecond = 11, 12, 100
	return (p.stat(b, user) + p.stat(b, system)) / ticksPerSecond
}

// diskReads returns the bytes that the process had to read from the disk.
func (p process) diskReads(b *testing.B) float64 { return p.field(b, "io", "read_bytes:") }

// anonymousMB returns the resident memory that no file backs.
func (p process) anonymousMB(b *testing.B) float64 {
	return p.field(b, "status", "RssAnon:") * 1024 / 1e6
}

func (p process) field(b *testing.B, file, name string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, file))
	must(b, err)
	_, rest, _ := strings.Cut(string(text), name)
	return number(b, strings.Fields(rest)[0])
}

// peakMB returns the most anonymous memory that the process has during some work.
func (p process) peakMB(b *testing.B, work func()) (peak float64) {
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
				peak = max(peak, p.anonymousMB(b))
			}
		}
	})
	defer watcher.Wait()
	defer close(done)
	work()
	return
}

func number(b *testing.B, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	must(b, err)
	return n
}

func command(b *testing.B, name string, args ...string) string {
	b.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", name, err, output)
	}
	return string(output)
}

// launch starts a program on some cores, until the benchmark ends.
func launch(b *testing.B, cores string, args ...string) process {
	cmd := exec.Command("taskset", append([]string{"-c", cores}, args...)...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = childtest.EndWithParent(syscall.SIGKILL)
	must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return process(cmd.Process.Pid)
}

// stayOn keeps the benchmark's own process on some cores until the benchmark ends.
func stayOn(b *testing.B, cores string) {
	pin := func(cores string) {
		process(os.Getpid()).pin(b, cores)
		runtime.GOMAXPROCS(strings.Count(cores, ",") + 1)
	}
	pin(cores)
	b.Cleanup(func() { pin(bothCores) })
}

// diskBytes returns the space that a folder's files take.
func diskBytes(b *testing.B, dir string) (total float64) {
	must(b, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += float64(info.Sys().(*syscall.Stat_t).Blocks * 512)
		}
		return nil // A running server removes files meanwhile.
	}))
	return total
}
