// Command jetlink is a self-hosted URL shortener: the service and its client.
// Run `jetlink help` for its commands.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	// Time zones must work on Windows and in an image that holds nothing else.
	_ "time/tzdata"

	"github.com/jetlink/jetlink/cmd/jetlink/internal/cli"
)

func main() {
	os.Exit(cli.Main(untilSignal(), os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, os.Getenv))
}

// untilSignal returns a context that ends at the first SIGINT or SIGTERM. The
// second ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		fmt.Fprintln(os.Stderr, "jetlink: stopped at once by a second signal")
		os.Exit(1)
	}()
	return ctx
}
