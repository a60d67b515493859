// Command example prints a line for each of Jetlink's link events, from the first
// on. Started again, it carries on where it stopped.
//
//	jetlink serve --nats-listen 127.0.0.1:4222
//	go run ./streams/subscriber/example "nats://subscriber:$(cat data/subscriber.key)@127.0.0.1:4222"
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"

	"github.com/jetlink/jetlink/streams/event"
	"github.com/jetlink/jetlink/streams/subscriber"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: example nats://subscriber:PASSWORD@HOST:PORT")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "example:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()

	events, err := subscriber.New(subscriber.Config{Conn: conn, Name: "example", FromStart: true})
	if err != nil {
		return err
	}
	defer events.Close()

	router := message.NewDefaultRouter(nil)
	router.AddConsumerHandler("print", subscriber.AllEvents, events, func(msg *message.Message) error {
		e, err := event.Parse(msg.Payload)
		if err != nil {
			return err // An error nacks the message, which then comes again.
		}
		_, err = fmt.Fprintln(out, e.Type, e.Data.Link.ShortURL)
		return err
	})
	if err := router.Run(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	return errors.New("the subscription ended")
}
