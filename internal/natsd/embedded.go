// Package natsd runs the embedded NATS server and makes Jetlink's connections,
// to it or to an external cluster. It names no stream and no subject.
package natsd

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// startTimeout allows for the recovery of a large store after a crash.
const startTimeout = 30 * time.Minute

const (
	// serviceAccount holds the streams. Its name is part of their path on disk.
	serviceAccount = "JETLINK"
	serviceUser    = "jetlink"
)

// Embedded is a NATS server inside this process.
type Embedded struct {
	server   *server.Server
	logger   *slog.Logger
	password string
}

// EmbeddedConfig describes an embedded server.
type EmbeddedConfig struct {
	// Dir is where JetStream keeps its files.
	Dir    string
	Logger *slog.Logger
	// Subscribers opens a port for them. By default none opens.
	Subscribers Subscribers
}

// Start starts a server that syncs every write.
func Start(cfg EmbeddedConfig) (*Embedded, error) {
	e := &Embedded{logger: cfg.Logger, password: newSecret()}
	options := &server.Options{
		ServerName: "jetlink", DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: cfg.Dir, SyncAlways: true, DisableJetStreamBanner: true,
		// The disk is the limit. The server's own default is a share of the space
		// that is free at start, which shrinks as the store grows.
		JetStreamMaxStore: math.MaxInt64 / 2,
	}
	if err := cfg.Subscribers.configure(options, e.password); err != nil {
		return nil, err
	}
	srv, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	log := &serverLog{logger: cfg.Logger.With("component", "nats")}
	srv.SetLogger(log, false, false)
	srv.Start()
	e.server = srv
	if err := e.awaitReady(log); err != nil {
		e.Stop()
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	return e, nil
}

func (e *Embedded) awaitReady(log *serverLog) error {
	if fatal := log.fatal.Load(); fatal != nil {
		return errors.New(*fatal)
	}
	if !e.server.ReadyForConnections(startTimeout) {
		return errors.New("it did not become ready")
	}
	account, err := e.server.LookupAccount(serviceAccount)
	if err != nil {
		return err
	}
	return account.EnableJetStream(nil, nil)
}

// Connect returns a connection within the process.
func (e *Embedded) Connect() (*nats.Conn, error) {
	conn, err := nats.Connect("", append(baseOptions(e.logger), nats.InProcessServer(e.server), nats.UserInfo(serviceUser, e.password))...)
	if err != nil {
		return nil, fmt.Errorf("connect to the embedded NATS server: %w", err)
	}
	return conn, nil
}

// SubscriberURL returns the address that subscribers connect to, without their
// credentials. It is empty if no port is open.
func (e *Embedded) SubscriberURL() string {
	if addr := e.server.Addr(); addr != nil {
		return "nats://" + addr.String()
	}
	return ""
}

// Stop shuts the server down and waits until its files are closed.
func (e *Embedded) Stop() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
}
