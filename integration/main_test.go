package integration

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }
