package natsd

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// settingsSubject asks every server for its settings. It belongs to the
	// system account, and nats.conf exports it: nothing that an ordinary account
	// may ask, and nothing in the greeting, tells whether a server syncs.
	settingsSubject = "$SYS.REQ.SERVER.PING.VARZ"
	// The number of servers is not known, so answers are collected until there
	// is a pause, or for surveyLimit in all.
	surveyPause = 500 * time.Millisecond
	surveyLimit = 5 * time.Second
)

// serverSettings is the part of a server's answer that the promises rest on.
type serverSettings struct {
	Name       string            `json:"server_name"`
	Version    string            `json:"version"`
	MaxPayload int64             `json:"max_payload"`
	Metadata   map[string]string `json:"metadata"`
	Tags       []string          `json:"tags"`
	JetStream  struct {
		// Config is nil on a server that stores nothing.
		Config *server.JetStreamConfig `json:"config"`
		Stats  server.JetStreamStats   `json:"stats"`
		Limits server.JSLimitOpts      `json:"limits"`
		Meta   server.MetaClusterInfo  `json:"meta"`
	} `json:"jetstream"`
}

// Findings counts the servers that answered a survey, and those among them that
// could break a promise.
type Findings struct{ Answered, Unsafe int }

// Survey asks the servers for their settings. It logs a warning for each that
// does not sync every write, is too old or has too low a limit, and one if none
// may be asked.
func Survey(ctx context.Context, conn *nats.Conn, logger *slog.Logger) Findings {
	var found Findings
	for _, s := range askSettings(ctx, conn) {
		found.Answered++
		switch tooOld, tooLow := checkVersion(s.Version), s.checkLimits(); {
		case s.JetStream.Config == nil:
		case tooOld != nil:
			found.Unsafe++
			logger.Error("a NATS server in the cluster is too old to hold Jetlink's streams", "server", s.Name, "error", tooOld)
		case tooLow != nil:
			found.Unsafe++
			logger.Error("a NATS server in the cluster refuses what Jetlink sends", "server", s.Name, "error", tooLow)
		case !s.JetStream.Config.SyncAlways:
			found.Unsafe++
			logger.Warn("a NATS server does not sync every write, so a power cut can lose acknowledged links and blocks; "+
				"set `sync_interval: always` in its jetstream block and restart it", "server", s.Name)
		}
	}
	if found.Answered == 0 && ctx.Err() == nil && conn.IsConnected() {
		logger.Warn("cannot tell whether NATS syncs every write; without `sync_interval: always`, which is not its default, " +
			"a power cut can lose acknowledged links and blocks. To let Jetlink check, import " + settingsSubject + " as Jetlink's nats.conf does")
	}
	return found
}

// HasMetadata reports whether a server's configuration has a name in its server_metadata.
// A question that was lost looks like one that may not be asked, so silence has to be repeated.
func HasMetadata(ctx context.Context, conn *nats.Conn, name string) bool {
	servers := askSettings(ctx, conn)
	if len(servers) == 0 {
		servers = askSettings(ctx, conn)
	}
	return slices.ContainsFunc(servers, func(s serverSettings) bool { return s.Metadata[name] != "" })
}

func askSettings(ctx context.Context, conn *nats.Conn) []serverSettings {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil
	}
	defer func() { _ = inbox.Unsubscribe() }()
	if conn.PublishRequest(settingsSubject, inbox.Subject, nil) != nil {
		return nil
	}
	var all []serverSettings
	for wait := surveyLimit; ; wait = surveyPause {
		next, stop := context.WithTimeout(ctx, wait)
		msg, err := inbox.NextMsgWithContext(next)
		stop()
		if err != nil {
			return all
		}
		var answer struct {
			Data *serverSettings `json:"data"`
		}
		if json.Unmarshal(msg.Data, &answer) == nil && answer.Data != nil {
			all = append(all, *answer.Data)
		}
	}
}
