package port

import (
	"bytes"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// Plain is a GET or HEAD request in the form that nearly every client sends. Its
// slices are valid only while it is being answered.
type Plain struct {
	Head bool
	// Target is the raw path and query.
	Target                    []byte
	Host, Referrer, UserAgent []byte
}

// Shortcut answers a plain request by appending a whole response to dst, or
// returns nil to leave the request to the handler. It must not wait.
type Shortcut func(dst []byte, request *Plain, now time.Time) []byte

// read reports whether data is exactly one plain request: HTTP/1.1, to be kept
// alive, with no body, and spelled so that there is only one way to read it. It
// refuses nothing; whatever else may come is fasthttp's to judge.
func (p *Plain) read(data []byte) bool {
	*p = Plain{}
	rest, ok := bytes.CutPrefix(data, []byte("GET "))
	if !ok {
		if rest, p.Head = bytes.CutPrefix(data, []byte("HEAD ")); !p.Head {
			return false
		}
	}
	end := span(rest, inTarget)
	p.Target = rest[:end]
	if rest, ok = bytes.CutPrefix(rest[end:], []byte(" HTTP/1.1\r\n")); !ok || end == 0 || p.Target[0] != '/' {
		return false
	}
	for string(rest) != "\r\n" {
		colon := span(rest, inName)
		if colon == 0 || colon == len(rest) || rest[colon] != ':' {
			return false
		}
		name, value := rest[:colon], rest[colon+1:]
		end := span(value, inValue)
		if rest, ok = bytes.CutPrefix(value[end:], []byte("\r\n")); !ok || !p.take(name, bytes.Trim(value[:end], " ")) {
			return false
		}
	}
	return isPlainHost(p.Host)
}

// take reports whether a request with this header can still be plain.
func (p *Plain) take(name, value []byte) bool {
	var lower [len("transfer-encoding")]byte
	if len(name) > len(lower) {
		return true
	}
	for i, c := range name {
		lower[i] = c | ' ' // Of a name's characters, this changes only capitals.
	}
	var field *[]byte
	switch string(lower[:len(name)]) {
	case "host":
		field = &p.Host
	case "referer":
		field = &p.Referrer
	case "user-agent":
		field = &p.UserAgent
	case "connection":
		return string(value) == "keep-alive"
	case "content-length", "transfer-encoding", "trailer", "expect", "upgrade":
		return false
	default:
		return true
	}
	first := *field == nil
	*field = value
	return first && len(value) > 0
}

func isPlainHost(host []byte) bool {
	end := span(host, inHost)
	return end > 0 && (end == len(host) || host[end] == ':' && span(host[end+1:], inPort) == len(host)-end-1)
}

// Where a byte may stand.
const (
	inValue = 1 << iota
	inTarget
	inName
	inHost
	inPort
)

// places is never changed.
var places = func() (table [256]uint8) {
	for c := range table {
		switch {
		case '0' <= c && c <= '9':
			table[c] = inValue | inTarget | inName | inHost | inPort
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '-':
			table[c] = inValue | inTarget | inName | inHost
		case c == '.':
			table[c] = inValue | inTarget | inHost
		case c == ' ':
			table[c] = inValue
		case ' ' < c && c <= '~':
			table[c] = inValue | inTarget
		}
	}
	return table
}()

// span returns the length of the longest prefix whose bytes may stand in a place.
func span(data []byte, place uint8) int {
	for i, c := range data {
		if places[c]&place == 0 {
			return i
		}
	}
	return len(data)
}

// Redirects spells responses for a Shortcut. The zero value is ready, and safe for
// concurrent use.
type Redirects struct{ date atomic.Pointer[date] }

type date struct {
	second int64
	text   string
}

// Append appends a redirect with no body. The values must be fit for headers.
func (r *Redirects) Append(dst []byte, status int, location, cacheControl []byte, now time.Time) []byte {
	d := r.date.Load()
	if d == nil || d.second != now.Unix() {
		d = &date{now.Unix(), now.UTC().Format(http.TimeFormat)}
		r.date.Store(d)
	}
	dst = append(strconv.AppendInt(append(dst, "HTTP/1.1 "...), int64(status), 10), ' ')
	dst = append(append(append(dst, http.StatusText(status)...), "\r\nDate: "...), d.text...)
	dst = append(append(dst, "\r\nContent-Length: 0\r\nLocation: "...), location...)
	return append(append(append(dst, "\r\nCache-Control: "...), cacheControl...), "\r\n\r\n"...)
}
