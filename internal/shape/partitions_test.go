package shape

import (
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// These zones have skipped midnight, repeated it, gone back over it, or skipped a whole day.
func TestPeriodsHoldTheirTimesAndMeet(t *testing.T) {
	empty := &Timeline{Zoned: true, Root: &Level{}}
	for name, year := range map[string]int{"America/Sao_Paulo": 2018, "America/Havana": 2020, "America/St_Johns": 2005, "Pacific/Apia": 2011, "Europe/Paris": 2044} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, period := range spec.PartitionPeriods {
			var last Range
			for at := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() == year; at = at.Add(50 * time.Minute) {
				moment := Moment(at.UnixMicro())
				p, err := empty.Needs(moment, period, zone, at)
				if err != nil || !p.Holds(moment) || last.To != 0 && p.Range != last && p.From != last.To {
					t.Fatalf("%s, %s: %v has %+v after %v: %v", name, period, at, p, last, err)
				}
				last = p.Range
			}
		}
	}
}
