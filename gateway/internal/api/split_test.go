package api

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

// FuzzParts holds the splitter to encoding/json.
func FuzzParts(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[ ]`, `[[],{}]`, `[1, "a,b", null]`, "{ \"a\" :\t[1,{\"b\":\"]}\"}] ,\n\"a\":2 }",
		`{"\\":"\\\"","\u006c":{"x":[]},"":""}`, "[\"\u00a0\",\"\u0085 \"]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if data = bytes.TrimSpace(data); !json.Valid(data) || data[0] != '{' && data[0] != '[' {
			t.Skip()
		}
		var got, want []string
		dec := json.NewDecoder(bytes.NewReader(data))
		for _, _ = dec.Token(); dec.More(); {
			if data[0] == '{' {
				name, _ := dec.Token()
				want = append(want, name.(string))
			}
			var value json.RawMessage
			if err := dec.Decode(&value); err != nil {
				t.Fatal(err)
			}
			want = append(want, string(value))
		}
		if data[0] == '{' {
			for name, value := range members(data) {
				got = append(got, name, string(value))
			}
		} else {
			for part := range parts(data) {
				got = append(got, string(part))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
