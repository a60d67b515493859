package streams

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

// errHidden marks an entry that the server counts and cannot give. Its subject must
// not be written in a stream that keeps one entry for each: the server would fail to
// remove the old one, and stop the stream.
var errHidden = errors.New("the entry is damaged")

// lastOrHidden is last, except that it tells a damaged entry from none.
func (s *stream) lastOrHidden(ctx context.Context, subject string) (Entry, error) {
	// Twice, because the entry can be written or removed between the two requests.
	for range 2 {
		e, err := s.last(ctx, subject)
		if e.Seq != 0 || err != nil && !errors.Is(err, nats.ErrBadHeaderMsg) {
			return e, err
		}
		if _, n, err := s.count(ctx, subject); err != nil || n == 0 {
			return Entry{}, err
		}
	}
	return Entry{}, translate("read "+subject+" of", s.want.Name, errHidden)
}
