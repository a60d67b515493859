package event

import "time"

// ClickBatch is an event of the type ClicksRecorded: the redirects that one
// resolver served in a moment. It holds no visitor's address.
type ClickBatch struct {
	Envelope
	Data Clicks `json:"data"`
}

// Clicks is the payload of a click batch.
type Clicks struct {
	Counts []ClickCount `json:"counts"`
}

// ClickCount is the number of redirects that are alike in every other field.
type ClickCount struct {
	// LinkID is the link's numeric ID.
	LinkID uint64 `json:"linkId"`
	// Time is the last of these redirects. All of them lie in the same quarter
	// of an hour, so counts can be summed by day in any time zone.
	Time time.Time `json:"time"`
	// Referrer is the referring host, empty if there was none.
	Referrer string `json:"referrer,omitempty"`
	// Device is "desktop", "mobile", "tablet", "bot" or "other".
	Device string `json:"device"`
	// Bot is set for crawlers, link previews and HEAD requests.
	Bot   bool  `json:"bot,omitempty"`
	Count int64 `json:"count"`
}
