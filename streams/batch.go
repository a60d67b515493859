package streams

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

// publishBatch stores all of the messages or none, and returns the last one's
// sequence.
func (s *stream) publishBatch(ctx context.Context, msgs []*nats.Msg) (uint64, error) {
	return s.publishGathered(ctx, msgs[0], func() []*nats.Msg { return msgs[1:] })
}

// publishGathered is publishBatch for messages that are still arriving. It asks
// for the rest once the server has opened the batch, and not if that fails.
func (s *stream) publishGathered(ctx context.Context, first *nats.Msg, rest func() []*nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	batch, err := jetstreamext.NewBatchPublisher(s.js, jetstreamext.BatchFlowControl{AckFirst: true, AckTimeout: requestTimeout})
	if err == nil {
		err = batch.AddMsg(first)
	}
	var ack *jetstreamext.BatchAck
	if err == nil {
		ack, err = finishBatch(ctx, batch, rest())
	}
	if err != nil {
		return 0, translate("append a batch to", s.want.Name, err)
	}
	return ack.Sequence, nil
}

func finishBatch(ctx context.Context, batch jetstreamext.BatchPublisher, msgs []*nats.Msg) (*jetstreamext.BatchAck, error) {
	if len(msgs) == 0 {
		return batch.Close(ctx)
	}
	for _, msg := range msgs[:len(msgs)-1] {
		if err := batch.AddMsg(msg); err != nil {
			return nil, err
		}
	}
	return batch.CommitMsg(ctx, msgs[len(msgs)-1])
}
