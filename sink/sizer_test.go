package sink

import (
	"testing"
	"time"
)

func TestTheBatchSizeSettlesWhereItShould(t *testing.T) {
	for name, c := range map[string]struct {
		perCall, perRecord time.Duration
		least, most        int
	}{
		"fast records fill the batch":           {time.Millisecond, time.Microsecond, 20_000, 20_000},
		"slow records meet the target":          {time.Millisecond, 2 * time.Millisecond, 450, 500},
		"very slow records go one at a time":    {0, 3 * time.Second, 1, 1},
		"a slow call does not shrink the batch": {3 * time.Second, time.Microsecond, 30, 20_000},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSizer(Batch{MaxRecords: 20_000, TargetTime: time.Second})
			for i := range 100 {
				s.measured(s.limit, c.perCall+time.Duration(s.limit)*c.perRecord)
				if i > 10 && (s.limit < c.least || s.limit > c.most) {
					t.Fatalf("batch %d has %d records, want %d to %d", i, s.limit, c.least, c.most)
				}
			}
		})
	}
}
