package clicks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/jetlink/jetlink/streams"
)

// Metadata of the router's messages, whose UUID is their sequence.
const storedAtKey = "stored_at"

// route passes a tail's entries to handle, in order and one at a time, until
// either fails or the context ends.
func route(parent context.Context, tail *streams.Tail, handle func(context.Context, streams.Entry) error, logger *slog.Logger) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	// The router would report every start and stop as news.
	quiet := watermill.NewSlogLoggerWithLevelMapping(logger, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
	router, err := message.NewRouter(message.RouterConfig{}, quiet)
	if err != nil {
		return fmt.Errorf("create the router: %w", err)
	}
	router.AddConsumerHandler("clicks", "clicks", subscriber{tail, fail}, func(msg *message.Message) error {
		entry, err := entryOf(msg)
		if err == nil {
			err = handle(ctx, entry)
		}
		if err != nil {
			fail(err)
			return context.Canceled // The caller logs the cause; the router logs any other error.
		}
		return nil
	})
	if err := router.Run(ctx); err != nil {
		return fmt.Errorf("run the router: %w", err)
	}
	return context.Cause(ctx)
}

// subscriber offers one tail as a Watermill subscription. An ack asks for the
// next message and records nothing: the position is in the database. A nack
// ends the subscription, and the next one starts from that position.
type subscriber struct {
	tail *streams.Tail
	fail context.CancelCauseFunc
}

func (s subscriber) Subscribe(ctx context.Context, _ string) (<-chan *message.Message, error) {
	messages := make(chan *message.Message)
	go func() {
		defer close(messages)
		s.fail(s.deliver(ctx, messages))
	}()
	return messages, nil
}

func (s subscriber) deliver(ctx context.Context, messages chan<- *message.Message) error {
	for ctx.Err() == nil {
		entries, err := s.tail.Next(ctx, 1)
		if err != nil {
			return err
		}
		msg := message.NewMessage(strconv.FormatUint(entries[0].Seq, 10), entries[0].Data)
		msg.Metadata.Set(storedAtKey, strconv.FormatInt(entries[0].Time.UnixNano(), 10))
		messages <- msg // The router reads until the channel is closed.
		select {
		case <-msg.Acked():
		case <-msg.Nacked():
			return fmt.Errorf("click batch %s was not applied", msg.UUID)
		}
	}
	return ctx.Err()
}

// Close does nothing: a subscription ends with its context.
func (subscriber) Close() error { return nil }

func entryOf(msg *message.Message) (streams.Entry, error) {
	sequence, sequenceErr := strconv.ParseUint(msg.UUID, 10, 64)
	nanos, timeErr := strconv.ParseInt(msg.Metadata.Get(storedAtKey), 10, 64)
	return streams.Entry{Seq: sequence, Data: msg.Payload, Time: time.Unix(0, nanos)}, errors.Join(sequenceErr, timeErr)
}
