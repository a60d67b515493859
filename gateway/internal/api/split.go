package api

import (
	"bytes"
	"encoding/json"
	"iter"
)

// parts yields the elements of a valid JSON array, or the names and values of a
// valid object in turn, as slices of it. json.Decoder would check and copy each
// again, at every depth.
func parts(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i, start, depth := 1, 1, 0; i < len(data); i++ {
			switch c := data[i]; {
			case c == '"':
				for i++; data[i] != '"'; i++ {
					if data[i] == '\\' {
						i++
					}
				}
			case c == '{' || c == '[':
				depth++
			case depth > 0:
				if c == '}' || c == ']' {
					depth--
				}
			case c == ',' || c == ':' || c == '}' || c == ']':
				if part := bytes.TrimSpace(data[start:i]); len(part) == 0 || !yield(part) {
					return
				}
				start = i + 1
			}
		}
	}
}

// members yields the members of a valid JSON object, repeated ones too.
func members(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var quoted []byte
		for part := range parts(data) {
			if quoted == nil {
				quoted = part
				continue
			}
			var name string
			_ = json.Unmarshal(quoted, &name) // It is a valid string.
			if quoted = nil; !yield(name, part) {
				return
			}
		}
	}
}
