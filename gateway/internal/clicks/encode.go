package clicks

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/jetlink/jetlink/streams/event"
)

// fullBatchBytes is where a batch ends. One more count adds less than 500 bytes,
// so a batch stays near a quarter of NATS's default limit.
const fullBatchBytes = 256 << 10

// encoder writes the bytes that encoding/json would make of an event.ClickBatch.
// With a count for nearly every redirect, reflection would cost more than all
// the rest of counting.
type encoder struct {
	buf []byte
	// stamp is second, spelled up to its fraction.
	second int64
	stamp  []byte
}

// encode returns a batch of the first n counts, as many as fit. The bytes are
// valid until the next call.
func (e *encoder) encode(envelope event.Envelope, counts []count, hosts []string) (data []byte, n int, err error) {
	head, err := json.Marshal(envelope)
	if err != nil {
		return nil, 0, fmt.Errorf("encode a click batch: %w", err)
	}
	buf := append(e.buf[:0], head[:len(head)-len("}")]...)
	buf = append(buf, `,"data":{"counts":[`...)
	for ; n < len(counts) && len(buf) < fullBatchBytes; n++ {
		c := &counts[n]
		if n > 0 {
			buf = append(buf, ',')
		}
		buf = strconv.AppendUint(append(buf, `{"linkId":`...), c.link, 10)
		buf = e.appendTime(append(buf, `,"time":"`...), c.lastMilli)
		if c.host != noHost {
			buf = append(append(buf, `","referrer":"`...), hosts[c.host]...)
		}
		buf = append(append(buf, `","device":"`...), c.device.String()...)
		if c.device == deviceBot {
			buf = append(buf, `","bot":true,"count":`...)
		} else {
			buf = append(buf, `","count":`...)
		}
		buf = append(strconv.AppendInt(buf, c.clicks, 10), '}')
	}
	e.buf = append(buf, "]}}"...)
	return e.buf, n, nil
}

func (e *encoder) appendTime(buf []byte, milli int64) []byte {
	if second := milli / 1000; second != e.second || e.stamp == nil {
		e.second, e.stamp = second, time.Unix(second, 0).UTC().AppendFormat(e.stamp[:0], "2006-01-02T15:04:05")
	}
	buf = append(buf, e.stamp...)
	if fraction := milli % 1000; fraction != 0 {
		const digits = "0123456789"
		buf = append(buf, '.', digits[fraction/100], digits[fraction/10%10], digits[fraction%10])
		for buf[len(buf)-1] == '0' {
			buf = buf[:len(buf)-1]
		}
	}
	return append(buf, 'Z')
}
