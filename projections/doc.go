// Package projections builds the read models from the streams, and rebuilds them
// while they are in use. A projector resumes from a position that is stored with
// what it wrote, so any number may run. It never skips an event, and never
// appends one.
//
// The package serves Jetlink's own parts; other programs use the HTTP API.
package projections
