// Package s3test runs a real S3 server, MinIO, on loopback.
package s3test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/jetlink/jetlink/internal/history/storage"
	"github.com/jetlink/jetlink/internal/platform/retry"
	"github.com/jetlink/jetlink/internal/testkit/childtest"
)

const (
	bucket = "jetlink"
	region = "us-east-1"
	user   = "jetlink"
	// timeout is long, for a loaded machine.
	timeout = time.Minute
)

// Server is a throwaway server with one bucket.
type Server struct {
	tb                             testing.TB
	binary, dir, address, password string

	process *os.Process
	exited  chan struct{}
}

// findBinary looks for minio on the PATH, and where .ci/run installs it.
func findBinary() (string, error) {
	binary, err := exec.LookPath("minio")
	if cache, cacheErr := os.UserCacheDir(); err != nil && cacheErr == nil {
		binary, err = exec.LookPath(filepath.Join(cache, "jetlink", "minio", "bin", "minio"))
	}
	return binary, err
}

// Expected reports whether Start will start a server or fail, rather than skip.
func Expected() bool {
	_, err := findBinary()
	return err == nil || childtest.Required()
}

// Start starts a server that ends with the test.
func Start(tb testing.TB) *Server {
	tb.Helper()
	binary, err := findBinary()
	if err != nil {
		childtest.Missing(tb, "skipped: needs the S3 server minio, which conda-forge has as minio-server")
	}
	port, err := childtest.ReservePort()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(port.Close)
	s := &Server{tb: tb, binary: binary, dir: tb.TempDir(), address: fmt.Sprint("127.0.0.1:", port.Number), password: rand.Text()}
	tb.Cleanup(s.Stop)
	if err := s.start(); err != nil {
		tb.Fatal(err)
	}
	return s
}

func (s *Server) start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(s.binary, "server", "--quiet", "--address", s.address, filepath.Join(s.dir, "data"))
	cmd.Env = []string{
		"HOME=" + s.dir, "MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + s.password,
		// It has no console, and calls nobody.
		"MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off",
		// This has it set aside less memory.
		"MINIO_CI_CD=on",
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, childtest.EndWithParent(syscall.SIGKILL)
	if err := cmd.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // It ends by a kill.
		cancel()
		close(exited)
	}()
	if err := s.awaitBucket(ctx); err != nil {
		s.Stop()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("start minio: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) awaitBucket(ctx context.Context) error {
	client, err := minio.New(s.address, &minio.Options{Creds: s.Config().Credentials, Region: region, MaxRetries: 1})
	if err != nil {
		return err
	}
	return retry.Until(ctx, retry.Policy{Pause: 20 * time.Millisecond, MaxPause: 100 * time.Millisecond, Timeout: timeout}, func() (bool, error) {
		exists, err := client.BucketExists(ctx, bucket)
		if err == nil && !exists {
			err = client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
		}
		return err == nil, err
	})
}

// Stop kills the server, if it runs.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Kill() // It may have ended.
		<-s.exited
		s.process = nil
	}
}

// Restart starts the server again, with its address and its objects.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Stop()
	if err := s.start(); err != nil {
		s.tb.Fatal(err)
	}
}

// Address returns the server's host and port.
func (s *Server) Address() string { return s.address }

// Location returns a value for --history. A path may be appended to it.
func (s *Server) Location() string { return "s3://" + bucket + "/history" }

// Env returns the variables with which a process reaches the server.
func (s *Server) Env() []string {
	endpoint := s.Config().Endpoint
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=" + endpoint, "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + user, "AWS_SECRET_ACCESS_KEY=" + s.password, "AWS_SESSION_TOKEN=",
	}
}

// Config describes a storage with a prefix of its own.
func (s *Server) Config() storage.S3Config {
	return storage.S3Config{
		Bucket: bucket, Prefix: rand.Text(), Endpoint: "http://" + s.address, Region: region,
		Credentials: credentials.NewStaticV4(user, s.password, ""), Timeout: timeout,
	}
}

// Storage returns an empty storage.
func (s *Server) Storage(tb testing.TB) storage.Storage {
	tb.Helper()
	st, err := storage.S3(s.Config())
	if err != nil {
		tb.Fatal(err)
	}
	return st
}
