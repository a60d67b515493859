package clicks

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetlink/jetlink/streams/event"
)

// tick lets one flush finish, on synctest's clock.
func tick() {
	time.Sleep(250 * time.Millisecond)
	synctest.Wait()
}

func TestClicksAreMergedAndClassified(t *testing.T) {
	h := newHarness(t, Config{Now: func() time.Time { return time.UnixMilli(noon) }})
	h.add(1, noon+5, "https://Example.com/a", chrome)
	h.add(2, noon, "", iPhone)
	h.add(1, noon+1, "http://example.com:8080/b", chrome+" Edg/126")
	h.add(1, noon+quarterMillis-1, "nonsense", chrome)
	h.add(1, noon+quarterMillis, "nonsense", chrome)
	h.Add(2, noon+1, nil, []byte(iPhone), true)
	h.add(2, noon+2, "", "WhatsApp/2.24 A")
	h.add(3, -1, "", chrome)
	h.add(3, math.MaxInt64, "", chrome)
	h.start()()

	at := func(milli int64) time.Time { return time.UnixMilli(milli).UTC() }
	want := []event.ClickCount{
		{LinkID: 1, Time: at(noon + 5), Referrer: "example.com", Device: "desktop", Count: 2},
		{LinkID: 2, Time: at(noon), Device: "mobile", Count: 1},
		{LinkID: 1, Time: at(noon + quarterMillis - 1), Device: "desktop", Count: 1},
		{LinkID: 1, Time: at(noon + quarterMillis), Device: "desktop", Count: 1},
		{LinkID: 2, Time: at(noon + 2), Device: "bot", Bot: true, Count: 2},
		{LinkID: 3, Time: at(0), Device: "desktop", Count: 1},
		{LinkID: 3, Time: at(lastMilliOfRFC3339), Device: "desktop", Count: 1},
	}
	if got := h.counts(); !slices.Equal(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
	if e := h.batches[0].Envelope; e.Type != event.ClicksRecorded || e.Source != "urn:jetlink:test" || !e.Time.Equal(at(noon)) {
		t.Errorf("the envelope is %+v", e)
	}
	h.expect(totals{counted: 9, published: 9})
}

func TestAddDoesNotKeepItsArguments(t *testing.T) {
	h := newHarness(t, Config{})
	referrer, agent := []byte("https://example.com/"), []byte(chrome)
	h.Add(1, noon, referrer, agent, false)
	clear(referrer)
	clear(agent)
	h.start()()
	if got := h.counts(); len(got) != 1 || got[0].Referrer != "example.com" || got[0].Device != "desktop" {
		t.Errorf("got %+v", got)
	}
}

// The count is the whole process's, so the runtime can add to it. An allocation in
// Add would show in every attempt, since each starts with a new buffer.
func TestAddNeverAllocates(t *testing.T) {
	if allocations := min(allocationsOfAdd(), allocationsOfAdd(), allocationsOfAdd()); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func allocationsOfAdd() float64 {
	b := New(Config{MaxClicks: 30_000})
	referrer, agent := []byte("https://....example/"), []byte("...."+chrome)
	var link uint64
	// Each run is long, because AllocsPerRun rounds its average down. The first is
	// a warm-up; the second fills the tables of headers, and then the intake.
	clicks := 1
	return testing.AllocsPerRun(1, func() {
		for range clicks {
			link++
			for i := range 4 {
				letter := 'a' + byte(link>>(4*i)&15)
				referrer[len("https://")+i], agent[i] = letter, letter
			}
			b.Add(link, noon, referrer, agent, false)
		}
		clicks = 40_000
	})
}

func TestClicksGoOutWithinAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, Config{})
		defer h.start()()
		for i := range int64(5) {
			h.add(1, noon, "", chrome)
			tick()
			h.expect(totals{counted: i + 1, published: i + 1})
			tick()
		}
		if len(h.batches) != 5 {
			t.Errorf("%d batches, want 5 and none while idle", len(h.batches))
		}
	})
}

func TestConcurrentClicksAreCountedExactly(t *testing.T) {
	const writers, each, links = 8, 20_000, 100
	h := newHarness(t, Config{Interval: time.Millisecond, FinalWait: time.Minute})
	stop := h.start()
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for i := range uint64(each) {
				h.add(i%links, noon, "https://example.com/", chrome)
			}
		})
	}
	wg.Wait()
	stop()
	h.expect(totals{counted: writers * each, published: writers * each})
	var perLink [links]int64
	for _, c := range h.counts() {
		perLink[c.LinkID] += c.Count
	}
	for link, got := range perLink {
		if got != writers*each/links {
			t.Errorf("link %d has %d clicks", link, got)
		}
	}
}

func TestAFailedBatchIsSentAgainUnchanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h *harness
		var attempts []string
		h = newHarness(t, Config{Publish: func(ctx context.Context, id string, data []byte) error {
			switch attempts = append(attempts, id+string(data)); len(attempts) {
			case 1:
				h.add(1, noon, "", chrome)
				return errors.New("no responders")
			case 2:
				<-ctx.Done()
				return ctx.Err()
			}
			return h.store(ctx, id, data)
		}})
		stop := h.start()
		h.add(1, noon, "", chrome)
		time.Sleep(time.Minute)
		stop()
		if len(attempts) != 4 || attempts[0] != attempts[1] || attempts[0] != attempts[2] || strings.HasPrefix(attempts[3], h.batches[0].ID) {
			t.Errorf("want three equal attempts and then a new batch, got\n%s", strings.Join(attempts, "\n"))
		}
		h.expect(totals{counted: 2, published: 2})
	})
}

func TestTheLastFlushOutlastsAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, Config{})
		h.down.Store(true)
		stop := h.start()
		for range 3 {
			h.add(1, noon, "", chrome)
			tick()
		}
		h.add(2, noon, "", chrome)
		time.AfterFunc(2*time.Second, func() { h.down.Store(false) })
		stop()
		h.expect(totals{counted: 4, published: 4})
	})
}

func TestTheLastFlushIsBoundedAndCountsItsLosses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, Config{FinalWait: time.Second, PublishTimeout: time.Hour, Publish: func(ctx context.Context, _ string, _ []byte) error {
			<-ctx.Done()
			return ctx.Err()
		}})
		stop := h.start()
		h.add(1, noon, "", chrome)
		tick()
		h.add(2, noon, "", chrome)
		began := time.Now()
		stop()
		if waited := time.Since(began); waited != time.Second {
			t.Errorf("stopping took %v on the fake clock", waited)
		}
		h.add(3, noon, "", chrome)
		h.expect(totals{counted: 2, shutdown: 3})
	})
}
