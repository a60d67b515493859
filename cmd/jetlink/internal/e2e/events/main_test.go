package events_test

import (
	"testing"

	"github.com/jetlink/jetlink/internal/jettest"
)

func TestMain(m *testing.M) { jettest.RunWithRaceBinary(m) }
