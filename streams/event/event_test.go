package event_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetlink/jetlink/streams/event"
)

func frozen(t *testing.T, kind event.Type) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "testdata", "events", "v1", strings.TrimPrefix(string(kind), "jetlink.")+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFrozenLinkEventsOpen(t *testing.T) {
	for i, tc := range []struct {
		kind   event.Type
		status string
	}{
		{event.LinkCreated, "active"},
		{event.LinkUpdated, "active"},
		{event.LinkBlocked, "blocked"},
		{event.LinkUnblocked, "expired"},
		{event.LinkRetired, "retired"},
	} {
		e, err := event.Parse(frozen(t, tc.kind))
		if err != nil {
			t.Fatal(err)
		}
		if e.SpecVersion != "1.0" || e.Type != tc.kind || e.Subject != "a:launch" || len(e.ID) != 26 || !strings.HasPrefix(e.Source, "urn:jetlink:") || e.Time.IsZero() {
			t.Errorf("%s has the envelope %+v", tc.kind, e.Envelope)
		}
		l := e.Data.Link
		if l.Status != tc.status || l.Version != uint64(i+1) || l.ShortURL != "https://s.example.com/a/launch" || (l.LongURL == nil) != (tc.kind == event.LinkRetired) {
			t.Errorf("%s has the link %+v", tc.kind, l)
		}
	}
}

func TestAFrozenClickBatchOpens(t *testing.T) {
	var batch event.ClickBatch
	if err := json.Unmarshal(frozen(t, event.ClicksRecorded), &batch); err != nil {
		t.Fatal(err)
	}
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	want := []event.ClickCount{
		{LinkID: 11157, Time: noon.Add(120 * time.Millisecond), Referrer: "example.com", Device: "mobile", Count: 3},
		{LinkID: 7, Time: noon, Device: "bot", Bot: true, Count: 1},
	}
	if batch.Type != event.ClicksRecorded || batch.Subject != "" || !slices.Equal(batch.Data.Counts, want) {
		t.Errorf("got %+v", batch)
	}
}

func TestParseIgnoresUnknownTypesAndFields(t *testing.T) {
	e, err := event.Parse([]byte(`{"type":"jetlink.later","trace":"x","data":{"more":[1],"link":{"id":7,"colour":"red"}}}`))
	if err != nil || e.Type != "jetlink.later" || e.Data.Link.ID != 7 {
		t.Errorf("got %+v, error %v", e, err)
	}
}

func TestParseRefusesBrokenJSON(t *testing.T) {
	for _, data := range []string{"", "[]", `{"id":`, `{"time":"noon"}`} {
		if e, err := event.Parse([]byte(data)); err == nil {
			t.Errorf("%q gives %+v", data, e)
		}
	}
}
