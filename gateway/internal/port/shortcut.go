package port

import "time"

// laneAfter is the number of plain requests in a row that earns a connection a
// lane. Moving there and back costs about as much as two of them.
const laneAfter = 8

// answerer holds the memory with which one goroutine runs a Shortcut.
type answerer struct {
	shortcut Shortcut
	request  Plain
	out      []byte
}

// answer returns the response to data, which lasts until the next call, or nil if
// data is for fasthttp.
func (a *answerer) answer(data []byte) []byte {
	if !a.request.read(data) {
		return nil
	}
	response := a.shortcut(a.out[:0], &a.request, time.Now())
	if response != nil {
		a.out = response
	}
	return response
}

// readPastPlain answers plain requests while fasthttp waits for its next one, and
// returns the first bytes that are anything else.
func (c *conn) readPastPlain(p []byte) (n int, err error) {
	defer c.answered.Store(false)
	for streak := 1; ; streak++ {
		var unsent []byte
		if streak%(laneAfter+1) == 0 {
			n, unsent, err = c.lanes.serve(c, p)
		} else if n, err = c.Conn.Read(p); err == nil {
			if unsent = c.answerer.answer(p[:n]); unsent != nil {
				n = 0
			}
		}
		if n > 0 || err != nil {
			return n, err
		}
		if len(unsent) > 0 {
			c.readBy.Store(0)
			if _, err := c.Write(unsent); err != nil {
				return 0, err
			}
		}
		c.awaitRequest()
		c.answered.Store(true)
	}
}
