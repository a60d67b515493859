//go:build !linux

package port

// shortcut exists only on Linux. Elsewhere fasthttp takes every request.
type shortcut struct{ conn *conn }

func newShortcut(*conn, Shortcut) *shortcut { return nil }

func (s *shortcut) read(p []byte) (int, error) { return s.conn.Conn.Read(p) }
