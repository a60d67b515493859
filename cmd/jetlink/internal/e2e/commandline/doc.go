// Package commandline tests the client commands of the real binary against the
// real service: what they print, and how they exit.
package commandline
