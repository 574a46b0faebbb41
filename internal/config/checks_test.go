package config_test

import (
	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
)

// The tests load configs with the binary's own checks. Only this external test
// package can import them, since wiring imports config.
func init() { config.ChecksUnderTest = wiring.Checks }
