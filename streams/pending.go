package streams

import "context"

// EventAfter returns the first link event after a sequence, or a zero entry. On
// a cluster the zero one may be stale.
func (s *Shard) EventAfter(ctx context.Context, after uint64) (Entry, error) {
	return s.stream.next(ctx, logPrefix+">", after)
}
