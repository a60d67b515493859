package natsd_test

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetlink/jetlink/internal/platform/natsd"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
)

func TestOneLostAnswerDoesNotHideAServersMetadata(t *testing.T) {
	t.Parallel()
	conn, lost := natstest.NewServer(t).Connect(), false
	_, err := conn.Subscribe("$SYS.REQ.SERVER.PING.VARZ", func(question *nats.Msg) {
		if lost {
			_ = question.Respond([]byte(`{"data":{"metadata":{"name":"true"}}}`))
		}
		lost = true
	})
	if err != nil {
		t.Fatal(err)
	}
	if !natsd.HasMetadata(t.Context(), conn, "name") {
		t.Error("the metadata was not found")
	}
}
