// Package defaults holds the engine's defaults, for the engine and for the
// commands that must foresee what it will do.
package defaults

import "time"

// Each is for the field of that name in sink.Config or sink.Batch.
const (
	Writers      = 4
	MaxBadInARow = 1000
	GiveUpAfter  = time.Minute
	MaxRecords   = 20_000
	MaxBytes     = 8 << 20
	MaxWait      = 100 * time.Millisecond
	TargetTime   = time.Second
)

// CaughtUpWait is the default of MaxWait for a partition that has no more to fetch. Its
// batch would fill only as fast as the producers write, so a longer wait buys little.
const CaughtUpWait = 5 * time.Millisecond
