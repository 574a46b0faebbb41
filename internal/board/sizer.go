package board

import "time"

// Sizer finds how many records of a topic the handler writes in the target time.
type Sizer struct {
	// Limit is the most records for the next batch.
	Limit  int
	most   int
	target time.Duration
	// pace is how many records the target time would take at the last batch's speed.
	pace int

	// The last batch that took too long.
	slowRecords int
	slowTook    time.Duration
}

// NewSizer starts small, since nothing is known yet of what a record costs.
func NewSizer(maxRecords int, target time.Duration) Sizer {
	return Sizer{Limit: min(100, maxRecords), most: maxRecords, target: target}
}

// Measured takes the time of a batch that committed. The limit grows at most 16-fold at
// a time, since a small batch says little of a large one.
func (s *Sizer) Measured(records int, took time.Duration) {
	if records == 0 {
		return
	}
	fit := int(float64(records) * min(16, float64(s.target)/float64(max(took, 1))))
	s.pace = int(min(float64(s.most), float64(records)*float64(s.target)/float64(max(took, 1))))
	if took <= s.target {
		s.Limit, s.slowRecords = min(s.most, max(s.Limit, fit)), 0
		return
	}
	// If far fewer records took hardly less time, the cost is the call's and not
	// the records', and smaller batches would only make things worse.
	if 4*records <= 3*s.slowRecords && 10*took > 9*s.slowTook {
		s.Limit = min(s.most, max(s.Limit, 2*s.slowRecords))
		return
	}
	s.Limit = max(1, min(s.Limit, fit))
	s.slowRecords, s.slowTook = records, took
}

// IsTrickle reports whether the records would take under a hundredth of the target time. The
// limit cannot tell that alone, since small batches never raise it far.
func (s *Sizer) IsTrickle(records int) bool { return records <= max(s.Limit, s.pace)/100 }

// TimedOut notes a batch that was given up, and so has no time to go by.
func (s *Sizer) TimedOut() { s.Limit, s.pace = max(1, s.Limit/16), 0 }
