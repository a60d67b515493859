package pages_test

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/jetlink/jetlink/gateway/internal/pages"
)

func TestFailuresSayWhatHappened(t *testing.T) {
	p := pages.New()
	for status, want := range map[int]string{
		403: "blocked", 404: "no such link", 410: "expired", 429: "Too many requests", 503: "Try again", 405: "Method Not Allowed",
	} {
		page := string(p.Failure(status))
		if !strings.Contains(page, want) || len(page) > 1400 {
			t.Errorf("page for %d (%d bytes) should be small and say %q:\n%s", status, len(page), want, page)
		}
	}
}

func TestPolicyAllowsTheStyleAsServed(t *testing.T) {
	p := pages.New()
	for _, page := range [][]byte{p.Failure(404), p.Preview(pages.Link{})} {
		_, rest, _ := strings.Cut(string(page), "<style>")
		style, _, _ := strings.Cut(rest, "</style>")
		digest := sha256.Sum256([]byte(style))
		if hash := base64.StdEncoding.EncodeToString(digest[:]); !strings.Contains(p.Policy(), "'sha256-"+hash+"'") {
			t.Errorf("policy %q lacks the hash %s", p.Policy(), hash)
		}
	}
}

func TestPreviewKeepsTextAsText(t *testing.T) {
	page := string(pages.New().Preview(pages.Link{
		ShortURL:    "https://s.example/<b>",
		Destination: `https://example.com/?q="><script>alert(1)</script>`,
		Host:        "example.com",
		ReportURL:   "/-/report?link=x",
	}))
	for _, markup := range []string{"<script", "<b>"} {
		if strings.Contains(page, markup) {
			t.Errorf("the page holds %s:\n%s", markup, page)
		}
	}
	for _, want := range []string{"<h1>example.com</h1>", "&lt;script&gt;", `href="/-/report?link=x"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s:\n%s", want, page)
		}
	}
}
