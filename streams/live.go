package streams

import (
	"context"
	"strconv"
)

func liveBucketName(shard *Shard) string { return "bucket/" + strconv.Itoa(shard.index) }

// LiveBucket returns the bucket that resolvers should watch for a shard, and the
// revision of that choice. Before the first is chosen it returns nil. A stale
// answer is harmless: every bucket is right up to its own checkpoint.
func (s *Store) LiveBucket(ctx context.Context, shard *Shard) (*Bucket, uint64, error) {
	e, err := s.state.Load(ctx, liveBucketName(shard))
	if err != nil || len(e.Data) == 0 {
		return nil, e.Seq, err
	}
	return shard.Bucket(string(e.Data)), e.Seq, nil
}

// SwitchBucket makes a bucket the live one, unless the choice has changed since
// the given revision; then it returns ErrConflict.
func (s *Store) SwitchBucket(ctx context.Context, shard *Shard, to *Bucket, revision uint64) error {
	_, err := s.state.Store(ctx, liveBucketName(shard), []byte(to.generation), revision)
	return err
}
