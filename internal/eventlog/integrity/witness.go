package integrity

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"

	"github.com/jetlink/jetlink/internal/platform/durable"
)

// FileName is the witness's name in a data folder, and its register's.
const FileName = "witness"

// witness is what is known of the logs from outside them. Its JSON is part of the
// stored format.
type witness struct {
	Store string `json:"store"`
	// Repair is a ULID. Notes from before the last repair are void.
	Repair string          `json:"repair,omitempty"`
	Logs   map[string]note `json:"logs"`
}

func (w witness) equal(other witness) bool {
	return w.Repair == other.Repair && maps.Equal(w.Logs, other.Logs)
}

// note is the witness of one log.
type note struct {
	// Recorded is set once the ledger accounts for every gap.
	Recorded bool `json:"recorded,omitempty"`
	// End is the last entry that is known to be on disk.
	End mark `json:"end,omitzero"`
	// Young is set if the log's entries age out.
	Young young `json:"young,omitzero"`
	// Permanent is State.MinPermanent when the log ended at PermanentAt. It stands in for
	// the ledger until the log is recorded.
	Permanent   uint64 `json:"permanent,omitempty"`
	PermanentAt uint64 `json:"permanentAt,omitempty"`

	// LostEnd is the first end that the log was found without. The log may have grown
	// past it again. Highest is the furthest that anything is known to have seen since.
	LostEnd mark   `json:"lostEnd,omitzero"`
	Highest uint64 `json:"highest,omitempty"`
	// Missing is a sequence that was found neither in the log nor in the ledger.
	Missing uint64 `json:"missing,omitempty"`
}

// mark says that an entry was stored by some time. One that has its sequence and
// a later time is another entry.
type mark struct {
	Seq      uint64 `json:"seq"`
	UnixNano int64  `json:"unixNano"`
}

func further(a, b mark) mark {
	if b.Seq > a.Seq {
		return b
	}
	return a
}

// loadShared returns the store's witness, and its revision. One that cannot be read
// is taken for empty, and each process puts back what it knows.
func (g *Guard) loadShared(ctx context.Context) (shared witness, revision uint64, err error) {
	e, err := g.cfg.State.Load(ctx, FileName)
	if err != nil && !errors.Is(err, ErrUnreadable) {
		return witness{}, 0, err
	}
	if json.Unmarshal(e.Data, &shared) != nil {
		shared = witness{}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case shared.Repair > g.repair && g.settled:
		return witness{}, 0, ErrRepaired
	case shared.Repair > g.repair:
		g.forget(shared.Repair)
	case shared.Repair < g.repair:
		shared.Logs = nil
	}
	g.settled = true
	return shared, e.Seq, nil
}

// forget voids all that was known before a repair. The caller holds the lock.
func (g *Guard) forget(repair string) {
	g.repair = repair
	for _, l := range g.logs {
		_ = l.update(func(n *note, f *findings) {
			*n = note{Recorded: n.Recorded}
			*f = findings{}
		})
	}
}

func (g *Guard) own() witness {
	own := witness{Store: g.cfg.StoreID, Repair: g.LastRepair(), Logs: map[string]note{}}
	for _, l := range g.watched() {
		own.Logs[l.name] = l.currentNote()
	}
	return own
}

// save writes the witness wherever it has changed. The next round tries again, and
// a full disk or an outage has its own messages.
func (g *Guard) save(ctx context.Context) {
	if err := g.writeFile(); err != nil {
		g.options.Logger.Debug("cannot write the witness", "error", err)
	}
	if g.options.Writer {
		_ = g.share(ctx)
	}
}

// share writes this process's notes to the store. It leaves alone those that have
// changed since it checked them.
func (g *Guard) share(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	shared, revision, err := g.loadShared(ctx)
	if err != nil {
		return err
	}
	own := g.own()
	for _, l := range g.logs {
		// That includes the note of a shard which this process does not know of yet.
		if theirs := shared.Logs[l.name]; !l.hasSeen(theirs) {
			own.Logs[l.name] = theirs.with(own.Logs[l.name])
		}
	}
	if own.equal(shared) {
		return nil
	}
	value, err := json.Marshal(own)
	if err != nil {
		return fmt.Errorf("encode the witness: %w", err)
	}
	_, err = g.cfg.State.Store(ctx, FileName, value, revision)
	return err
}

// with returns a note that loses nothing of either.
func (n note) with(other note) note {
	n.Recorded = n.Recorded || other.Recorded
	n.End = further(n.End, other.End)
	n.Young = younger(n.Young, other.Young)
	n.LostEnd = cmp.Or(n.LostEnd, other.LostEnd)
	n.Highest = max(n.Highest, other.Highest)
	n.Missing = cmp.Or(n.Missing, other.Missing)
	if other.Permanent > n.Permanent {
		n.Permanent, n.PermanentAt = other.Permanent, other.PermanentAt
	}
	return n
}

// The file is the witness on one line, and that line's checksum on the next.
func withChecksum(line []byte) []byte {
	return fmt.Appendf(bytes.Clone(line), "\n%08x\n", crc32.ChecksumIEEE(line))
}

func (g *Guard) writeFile() error {
	g.saving.Lock()
	defer g.saving.Unlock()
	own := g.own()
	if g.options.File == "" || own.equal(g.filed) {
		return nil
	}
	line, err := json.Marshal(own)
	if err == nil {
		err = durable.WriteFile(g.options.File, withChecksum(line))
	}
	if err == nil {
		g.filed = own
	}
	return err
}

func (g *Guard) readFile() error {
	content, err := os.ReadFile(g.options.File)
	if g.options.File == "" || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the witness of the store's logs: %w", err)
	}
	var filed witness
	line, _, _ := bytes.Cut(content, []byte("\n"))
	if !bytes.Equal(content, withChecksum(line)) || json.Unmarshal(line, &filed) != nil {
		g.options.Logger.Warn("the witness file is damaged, and is made anew from the store's", "file", g.options.File)
		return nil
	}
	if filed.Store != g.cfg.StoreID || filed.Repair < g.LastRepair() {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.repair = filed.Repair
	for _, l := range g.watched() {
		l.load(filed.Logs[l.name])
	}
	return nil
}
