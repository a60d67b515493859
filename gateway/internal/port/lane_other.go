//go:build !linux

package port

import (
	"context"
	"log/slog"
)

// lanes exist only on Linux. Elsewhere each connection stays with its goroutine.
type lanes struct{}

func newLanes(Shortcut, *slog.Logger) *lanes { return &lanes{} }

func (*lanes) run(context.Context) {}

func (*lanes) serve(*conn, []byte) (n int, unsent []byte, err error) { return 0, nil, nil }
