// Package cluster holds the tests that run Jetlink as separate processes on three
// real NATS nodes, with the repository's nats.conf, and break them.
// docs/guarantees.md describes the faults and the checks.
package cluster
