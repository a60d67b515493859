//go:build unix

package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jetlink/jetlink/internal/testkit/damagetest"
	"github.com/jetlink/jetlink/internal/testkit/testbed"
)

// damageAlarm matches a log line that only a damaged disk excuses.
var damageAlarm = regexp.MustCompile(`(?i)the store is damaged|a replica lacks`)

func damageFaults() []fault {
	const streams, raftLogs = "JETLINK/streams/*/msgs/*.blk", "SYS/_js_/*/msgs/*.blk"
	kill := func(n *testbed.Node) error { n.Kill(); return nil }
	return []fault{
		// After a kill a node applies its Raft log again, which hides much of the damage.
		damageNode("a stopped NATS node's streams", streams, (*testbed.Node).Stop),
		damageNode("a killed NATS node's streams", streams, kill),
		damageNode("a killed NATS node's Raft logs", raftLogs, kill),
	}
}

// damageNode damages half of the blocks that match, on a node that is down. The node then
// comes back and is asked to lead. The way out is the manual's: an empty disk.
func damageNode(what, blocks string, stop func(*testbed.Node) error) fault {
	return fault{name: "damage " + what, rare: true, alone: true, inject: func(r *round) func() {
		n := pick(r.rng, r.Nodes)
		for _, s := range r.Services {
			r.strike(s)
		}
		r.excuseDamage()
		must(r.t, stop(n))
		r.damageFiles(filepath.Join(n.Data, "jetstream"), blocks)
		must(r.t, n.Start())
		ctx, cancel := context.WithTimeout(r.t.Context(), 15*time.Second)
		defer cancel()
		err := r.Lead(ctx, n, logStream(0), logStream(1), "JETLINK_CONTROL", "JETLINK_CLAIMS", "JETLINK_STATE", "JETLINK_IDS", "JETLINK_VISITS")
		r.note("    %s leads the streams: %t", n.Name, err == nil)
		r.askAgain()
		r.linger = 5 * time.Second
		return r.replaceDisk(n)
	}}
}

// askAgain repeats old creates, which a node that has lost their links would accept.
func (r *round) askAgain() {
	for range 60 {
		rng := fork(r.rng)
		r.running.Go(func() { r.createAgain(rng, pick(rng, r.gateways)) })
	}
}

func (r *round) replaceDisk(n *testbed.Node) func() {
	return func() {
		r.wipe(&n.Process)()
		r.rest(r.awaitWhole)
		r.through(r.awaitService)
		r.through(r.awaitNoRefusal)
		r.stopExcusingDamage()
	}
}

var refusing = regexp.MustCompile(`(?m)^jetlink_store_damaged\S* 1$`)

// awaitNoRefusal covers the resolvers too, which are ready and redirect during one.
func (r *harness) awaitNoRefusal() {
	for _, s := range r.Services {
		r.await(func() error {
			page, err := s.Get(r.t.Context(), "/-/metrics")
			if series := refusing.FindString(page); series != "" {
				return fmt.Errorf("%s has %s", s.Name, series)
			}
			return err
		})
	}
}

func (r *round) damageFiles(dir, pattern string) {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if must(r.t, err); len(paths) == 0 {
		r.t.Fatalf("%s has no %s", dir, pattern)
	}
	ways := append(damagetest.Ways(), damagetest.Way{Name: "deleted", Apply: func(path string, _ *rand.Rand) (string, error) {
		return "was deleted", os.Remove(path)
	}})
	for _, i := range r.rng.Perm(len(paths))[:(len(paths)+1)/2] {
		did, err := pick(r.rng, ways).Apply(paths[i], r.rng)
		must(r.t, err)
		r.note("    %s %s", strings.TrimPrefix(paths[i], dir+"/"), did)
	}
}

var quotedRefusal = regexp.MustCompile(`level=WARN .*(the store is damaged: [^.]*\.)`)

// echoes reports whether a line only quotes an earlier refusal, as does work that met it
// and then waited for NATS. A refusal that comes back logs an error of its own.
func echoes(line, earlier string) bool {
	quote := quotedRefusal.FindStringSubmatch(line)
	return quote != nil && strings.Contains(earlier, `level=ERROR msg="`+quote[1])
}

func TestOnlyAQuoteOfAnEarlierRefusalIsAnEcho(t *testing.T) {
	const refusal = `level=ERROR msg="the store is damaged: JETLINK_CONTROL has lost entry 10. Changes are refused"`
	for line, want := range map[string]bool{
		`level=WARN msg="sealing failed" error="shard 0: the store is damaged: JETLINK_CONTROL has lost entry 10. Changes are refused"`: true,
		`level=WARN msg="sealing failed" error="shard 0: the store is damaged: JETLINK_CONTROL has lost entry 1. Changes are refused"`:  false,
		refusal: false,
	} {
		if got := echoes(line, refusal); got != want {
			t.Errorf("%s is an echo: %t", line, got)
		}
	}
}

// excuseDamage first judges the logs up to here.
func (r *harness) excuseDamage() { r.checkLogs(damageAlarm, r.excusedUpTo) }

func (r *harness) stopExcusingDamage() {
	upTo, alarms := map[*testbed.Service]int{}, 0
	for _, s := range r.Services {
		log := s.Tail(1 << 30)
		upTo[s], alarms = len(log), alarms+len(damageAlarm.FindAllString(log[r.excusedUpTo[s]:], -1))
	}
	r.excusedUpTo = upTo
	r.note("    the services told of damage %d times", alarms)
}
