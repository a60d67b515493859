// Package skewed, once imported, lets the package clock set every clock that a program
// reads, timers included. It does so on Linux on amd64, and only if clock.Variable is set.
//
// Go's runtime reads the time through one pointer into the vDSO. Replacing that pointer
// takes only a link, where a changed package time would have everything compiled again.
package skewed
