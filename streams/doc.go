// Package streams owns everything that Jetlink keeps in JetStream: the names,
// subjects and settings of its streams, and how to append to and read them. No
// other package knows that layout. It treats what it stores as bytes, and
// decides nothing about links.
//
// Programs that follow Jetlink's events use streams/event and
// streams/subscriber; this package serves Jetlink's own parts.
package streams
