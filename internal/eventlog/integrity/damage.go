package integrity

import (
	"fmt"
	"time"

	"github.com/jetlink/jetlink/internal/domain/problem"
	"github.com/jetlink/jetlink/internal/eventlog"
)

// Damage is the error of a refusal. It is eventlog.ErrDamaged, and a problem.
type Damage struct {
	Stream string
	// Cause continues a sentence that begins with the stream's name.
	Cause string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("the store is damaged: %s %s. Changes, backups and rebuilds are refused. "+
		"Put the right files back, or run `jetlink repair`, which shows what is lost", d.Stream, d.Cause)
}

func (d *Damage) Unwrap() []error {
	return []error{eventlog.ErrDamaged, &problem.Error{Kind: problem.Unavailable, Cause: d.Error(), RetryAfter: time.Minute}}
}

// findings is what a process knows to be wrong with a log, beside its note.
type findings struct {
	// shortfall is how many entries the leader's own count lacks.
	shortfall uint64
	// unreadable is set if a pass over the whole log found fewer than the leader counts.
	unreadable bool
}

// cause is one fault of a log, with the first sequence that it affects if that is known.
type cause struct {
	text string
	seq  uint64
}

// causes returns a log's faults, the most telling first.
func causes(n note, f findings) (all []cause) {
	if n.LostEnd.Seq != 0 {
		all = append(all, cause{fmt.Sprintf("once reached sequence %d and has lost that end, as when an older copy of "+
			"NATS's files is put back, or a running folder was copied", n.LostEnd.Seq), n.LostEnd.Seq})
	}
	if n.Missing != 0 {
		all = append(all, cause{fmt.Sprintf("has lost entry %d, or NATS cannot read it", n.Missing), n.Missing})
	}
	if f.shortfall != 0 {
		all = append(all, cause{text: fmt.Sprintf("lacks %d of its entries, which Jetlink did not remove", f.shortfall)})
	}
	if f.unreadable {
		all = append(all, cause{text: "holds entries that NATS cannot read"})
	}
	return all
}
