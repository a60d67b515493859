// Package integrity keeps damage from being taken for absence. NATS answers "no such
// message" for what it cannot read or has dropped, so a log is believed only as far
// as two records outside it bear it out: a ledger of the sequences that Jetlink
// removed, and a witness of where the log ended. What a trim removed is accounted for
// by the floor of the log's fence, and the ledger keeps nothing below that.
//
// A refusal follows from those records and the log, and is derived again every
// second. It ends when the entries are back, or when an operator accepts the loss.
package integrity

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/jetlink/jetlink/internal/domain/link"
	"github.com/jetlink/jetlink/internal/eventlog"
	"github.com/jetlink/jetlink/internal/platform/retry"
)

const (
	checkEvery = time.Second
	// checkTimeout keeps a shard that is down from delaying the others' witness.
	checkTimeout = 3 * time.Second
	// remindEvery is how often the log repeats a refusal.
	remindEvery = time.Minute
)

// ErrRepaired means that a loss was accepted, after which nothing that a process
// holds in memory is valid.
var ErrRepaired = errors.New("the store was repaired")

// Config is what a guard needs of its store.
type Config struct {
	StoreID         string
	State           Registers
	Control, Claims Stream
	// Shards has all that there can be. ShardCount says how many exist, and never falls.
	Shards     []Stream
	ShardCount func() int
	// Recording reports whether every process that can purge records its purges.
	Recording func(context.Context) (bool, error)
	// Upgraded is Recording as far as the process knows, without asking.
	Upgraded func() bool
	// Projected returns the sequence that a shard's live bucket has reached.
	Projected func(ctx context.Context, shard int) (uint64, error)
	Appender  Appender
}

// Options describes the process that a guard works in.
type Options struct {
	// File keeps the witness outside NATS.
	File string
	// Writer is set unless the process may only read the links and the control stream.
	Writer bool
	// Scrub has it read large logs too, slowly and once a day.
	Scrub bool
	// Embedded is set if the store's NATS has only ever run inside one process.
	Embedded bool
	// Locate, if set, names the files in which a stream kept a sequence. That is zero
	// if it is not known.
	Locate func(stream string, seq uint64) string
	Logger *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Guard watches over the logs of one store. It is safe for concurrent use.
type Guard struct {
	cfg     Config
	options Options
	// logs has the shards, then the control stream, then the claims.
	logs []*Log

	// registered counts the shards that Open has given metrics.
	registered int
	// lacks is the function of UseCopy, if there is one.
	lacks atomic.Pointer[func(link.Ref) bool]

	// saving orders the writes of the witness. It guards filed, which the file holds.
	saving sync.Mutex
	filed  witness

	mu sync.Mutex
	// repair names the last accepted loss, and is settled once the store's has been read.
	repair  string
	settled bool
}

// New returns a guard that checks each log at its first use.
func New(cfg Config) *Guard {
	g := &Guard{cfg: cfg, options: Options{Writer: true, Logger: slog.New(slog.DiscardHandler)}}
	for _, stream := range append(cfg.Shards, cfg.Control, cfg.Claims) {
		g.logs = append(g.logs, newLog(g, stream))
	}
	return g
}

// Shard returns the guard of one shard of the link log.
func (g *Guard) Shard(index int) *Log { return g.logs[index] }

// Control returns the guard of the control stream.
func (g *Guard) Control() *Log { return g.logs[len(g.cfg.Shards)] }

// Claims returns the guard of the claims.
func (g *Guard) Claims() *Log { return g.logs[len(g.cfg.Shards)+1] }

// watched returns the logs that exist, and that this process has the right to read.
func (g *Guard) watched() []*Log { return slices.Concat(g.logs[:g.cfg.ShardCount()], g.others()) }

// others is watched without the shards.
func (g *Guard) others() []*Log {
	if g.options.Writer {
		return []*Log{g.Control(), g.Claims()}
	}
	return []*Log{g.Control()}
}

// Err returns a *Damage while any log is known to be damaged. It asks nothing of NATS.
func (g *Guard) Err() error {
	for _, l := range g.logs {
		if err := l.Err(); err != nil {
			return err
		}
	}
	return nil
}

// UseCopy offers a leased copy of the links, which says whether it lacks one. That
// proves a name free as well as NATS's index does, and takes no request. The append's
// own condition still decides: the copy only shows that no old block can mislead it.
func (g *Guard) UseCopy(lacks func(link.Ref) bool) { g.lacks.Store(&lacks) }

// CopyLacks reports whether this process has a leased copy that lacks a link.
func (g *Guard) CopyLacks(ref link.Ref) bool {
	lacks := g.lacks.Load()
	return lacks != nil && (*lacks)(ref)
}

// Open comes before any other use. It reads the file, checks every log, and reads
// the small ones whole. Damage is no error here, nor is a log that is down.
func (g *Guard) Open(ctx context.Context, options Options) error {
	if options.Logger == nil {
		options.Logger = g.options.Logger
	}
	g.options = options
	if err := g.readFile(); err != nil {
		return err
	}
	g.registered = g.cfg.ShardCount()
	for _, l := range slices.Concat(g.logs[:g.registered], g.others()) {
		l.register(options.Metrics)
	}
	_ = g.check(ctx) // A log that fails this is checked at its first use.
	_ = g.each(func(l *Log) error { return l.scanIfSmall(ctx) })
	g.checkBuckets(ctx)
	g.save(ctx)
	return ctx.Err()
}

// checkBuckets takes the buckets for witnesses, because a folder that was copied
// while it ran can hold a witness that is as old as its log.
func (g *Guard) checkBuckets(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	for i := range g.cfg.ShardCount() {
		if position, err := g.cfg.Projected(ctx, i); err == nil {
			_ = g.Shard(i).Reaches(ctx, position) // The damage is kept.
		}
	}
}

// Run keeps the witness and the refusal up to date until the context ends, and then
// writes the witness once more. It returns ErrRepaired after a loss was accepted.
func (g *Guard) Run(ctx context.Context) error {
	var scans sync.WaitGroup
	defer scans.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	scan := func(l *Log) {
		if g.options.Writer {
			scans.Go(func() { l.scanWhenDue(ctx) })
		}
	}
	shards := g.registered
	for _, l := range slices.Concat(g.logs[:shards], g.others()) {
		scan(l)
	}
	reminded := time.Now()
	for running := true; running; {
		for ; shards < g.cfg.ShardCount(); shards++ {
			g.Shard(shards).register(g.options.Metrics)
			scan(g.Shard(shards))
		}
		running = retry.Sleep(ctx, checkEvery)
		round := ctx
		if !running {
			round = context.WithoutCancel(ctx)
		}
		if err := g.check(round); errors.Is(err, ErrRepaired) && running {
			return err
		}
		g.save(round)
		if g.Err() != nil && time.Since(reminded) > remindEvery {
			reminded = time.Now()
			g.remind()
		}
	}
	return nil
}

// remind logs the present cause of every log that is damaged.
func (g *Guard) remind() {
	for _, l := range g.logs {
		if err := l.Err(); err != nil {
			g.options.Logger.Error(err.Error())
		}
	}
}

// Check looks at every log afresh. It returns the damage, or why a log could not be
// looked at.
func (g *Guard) Check(ctx context.Context) error {
	err := g.check(ctx)
	if damage := g.Err(); damage != nil {
		return damage
	}
	return err
}

// Witness records where the logs of a store that was just restored end.
func (g *Guard) Witness(ctx context.Context) error {
	return eventlog.Persist(ctx, func() (bool, error) {
		err := g.Check(ctx)
		if err == nil {
			err = g.share(ctx)
		}
		return err == nil || eventlog.Lasting(err), err
	})
}

func (g *Guard) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	shared, _, err := g.loadShared(ctx)
	if err != nil {
		return err
	}
	return g.each(func(l *Log) error { return l.check(ctx, shared.Logs[l.name]) })
}

func (g *Guard) each(work func(*Log) error) error {
	logs := g.watched()
	failures := make([]error, len(logs))
	var working sync.WaitGroup
	for i, l := range logs {
		working.Go(func() {
			if err := work(l); err != nil {
				failures[i] = fmt.Errorf("check %s: %w", l.name, err)
			}
		})
	}
	working.Wait()
	return errors.Join(failures...)
}

// LastRepair names the last loss that was accepted, or is empty. A position in a log
// means nothing across a change of it.
func (g *Guard) LastRepair() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.repair
}
