package sink

import "time"

// sizer finds how many records of a topic the handler writes in the target time.
type sizer struct {
	limit  int
	most   int
	target time.Duration

	// The last batch that took too long.
	slowRecords int
	slowTook    time.Duration
}

// newSizer starts small, since nothing is known yet of what a record costs.
func newSizer(limits Batch) sizer {
	return sizer{limit: min(100, limits.MaxRecords), most: limits.MaxRecords, target: limits.TargetTime}
}

func (s *sizer) measured(records int, took time.Duration) {
	if records == 0 {
		return
	}
	fit := int(float64(records) * min(16, float64(s.target)/float64(max(took, 1))))
	if took <= s.target {
		s.limit, s.slowRecords = min(s.most, max(s.limit, fit)), 0
		return
	}
	// If far fewer records took hardly less time, the cost is the call's and not
	// the records', and smaller batches would only make things worse.
	if 4*records <= 3*s.slowRecords && 10*took > 9*s.slowTook {
		s.limit = min(s.most, max(s.limit, 2*s.slowRecords))
		return
	}
	s.limit = max(1, min(s.limit, fit))
	s.slowRecords, s.slowTook = records, took
}

func (s *sizer) timedOut() { s.limit = max(1, s.limit/16) }
