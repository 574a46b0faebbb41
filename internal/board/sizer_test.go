package board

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
			s := NewSizer(20_000, time.Second)
			for i := range 100 {
				s.Measured(s.Limit, c.perCall+time.Duration(s.Limit)*c.perRecord)
				if i > 10 && (s.Limit < c.least || s.Limit > c.most) {
					t.Fatalf("batch %d has %d records, want %d to %d", i, s.Limit, c.least, c.most)
				}
			}
		})
	}
}
