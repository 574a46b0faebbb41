package integration

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }
