// Natsserver is nats-server with clocks that a test can set. Go allows no overlay in the
// module cache, so the server's own main cannot be given the import.
package main

import (
	"flag"
	"log"
	"os"

	"github.com/nats-io/nats-server/v2/server"

	_ "github.com/jetlink/jetlink/internal/testkit/testbed/clock/skewed"
)

func main() {
	options, err := server.ConfigureOptions(flag.CommandLine, os.Args[1:], server.PrintServerAndExit, flag.Usage, server.PrintTLSHelpAndDie)
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}
