package clicks

import (
	"hash/maphash"
	"math"
	"sync"
)

const (
	chunkClicks = 4096

	// The distinct headers of one window. They bound the cost of classifying it.
	maxAgents          = 8192
	maxAgentsBytes     = 1 << 20
	maxReferrers       = 2048
	maxReferrersBytes  = 128 << 10
	quarterMillis      = 15 * 60 * 1000
	lastMilliOfRFC3339 = 253402300799999
)

// click is a run of redirects that came one after another and were alike.
type click struct {
	link            uint64
	milli           int64
	referrer, agent textID
	count           uint32
}

// window is what arrived between two flushes.
type window struct {
	chunks            [][]click
	referrers, agents *textSet
}

// intake takes clicks from the redirects. All its memory is allocated at the
// start, and the chunk freed last is used first, so pages that the load never
// needed are never touched and the system does not have to provide them.
type intake struct {
	seed maphash.Seed
	// spare belongs to the caller of drain.
	spare *window

	mu     sync.Mutex
	open   *window
	free   [][]click
	closed bool
}

type intakeResult uint8

const (
	intakeTaken intakeResult = iota
	intakeFull
	intakeClosed
)

func newIntake(maxClicks int) *intake {
	in := &intake{seed: maphash.MakeSeed()}
	// A small intake is cut finer, so that a window being drained cannot hold
	// the only chunk.
	size := min(chunkClicks, max(1, maxClicks/8))
	for all := make([]click, maxClicks); len(all) > 0; {
		n := min(size, len(all))
		in.free, all = append(in.free, all[:0:n]), all[n:]
	}
	newWindow := func() *window {
		return &window{
			chunks:    make([][]click, 0, len(in.free)),
			referrers: newTextSet(maxReferrers, maxReferrersBytes),
			agents:    newTextSet(maxAgents, maxAgentsBytes),
		}
	}
	in.open, in.spare = newWindow(), newWindow()
	return in
}

func (in *intake) add(link uint64, milli int64, referrer, agent []byte, head bool) intakeResult {
	// A time that JSON cannot spell would make a whole batch unreadable.
	c := click{link: link, milli: min(max(milli, 0), lastMilliOfRFC3339), count: 1}
	referrer = referrerOrigin(referrer)
	agent = agent[:min(len(agent), maxAgentBytes)]
	if head {
		agent = nil // A request with no agent is a bot's too.
	}
	referrerHash, agentHash := maphash.Bytes(in.seed, referrer), maphash.Bytes(in.seed, agent)

	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return intakeClosed
	}
	w := in.open
	c.referrer, c.agent = w.referrers.add(referrer, referrerHash), w.agents.add(agent, agentHash)
	if n := len(w.chunks); n > 0 {
		chunk := &w.chunks[n-1]
		if (*chunk)[len(*chunk)-1].absorb(c) {
			return intakeTaken
		}
		if len(*chunk) < cap(*chunk) {
			*chunk = append(*chunk, c)
			return intakeTaken
		}
	}
	n := len(in.free)
	if n == 0 {
		return intakeFull
	}
	w.chunks = append(w.chunks, append(in.free[n-1], c))
	in.free = in.free[:n-1]
	return intakeTaken
}

// absorb adds the next click to the run if they are alike.
func (c *click) absorb(next click) bool {
	if c.link != next.link || c.referrer != next.referrer || c.agent != next.agent ||
		c.milli/quarterMillis != next.milli/quarterMillis || c.count == math.MaxUint32 {
		return false
	}
	c.milli = max(c.milli, next.milli)
	c.count++
	return true
}

// drain starts a new window and lends the old one to use, with no lock held.
// Calls must not overlap.
func (in *intake) drain(use func(*window)) {
	in.mu.Lock()
	w := in.open
	in.open, in.spare = in.spare, w
	in.mu.Unlock()

	use(w)
	w.referrers.reset()
	w.agents.reset()

	in.mu.Lock()
	defer in.mu.Unlock()
	for _, chunk := range w.chunks {
		in.free = append(in.free, chunk[:0])
	}
	w.chunks = w.chunks[:0]
}

func (in *intake) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
}
