package write

import (
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestRowsWhosePartitionsExistCostNoRoundTrip(t *testing.T) {
	day := func(n int) shape.Moment { return shape.Moment(time.Date(2025, 1, n, 0, 0, 0, 0, time.UTC).UnixMicro()) }
	column := &shape.Column{Name: "at", Type: pgtext.Catalog{}.Resolve(pgtext.TypeRef{OID: 1184, Modifier: -1})}
	timeline := &shape.Timeline{Column: column, Zoned: true, Root: &shape.Level{Ranges: []shape.Range{{From: day(1), To: day(2)}, {From: day(2), To: day(3)}}}}
	converter, err := pgtext.NewConverter(column.Type, pgtext.Options{Zone: time.UTC, Unit: spec.Millis})
	if err != nil {
		t.Fatal(err)
	}
	var rows shape.Rows
	rows.Reset([]*shape.Column{column})
	for _, text := range []string{`"2025-01-01T00:00:00Z"`, `"2025-01-01T23:59:59.9999999Z"`, `"2025-01-03T05:29:00+05:30"`, `"2024-12-31T16:00:00-08:00"`, `"2025-01-02 01:00:00"`, "1735732800123"} {
		v, err := new(decode.Decoder).JSON([]byte(text))
		if err == nil {
			err = rows.Append([]*decode.Value{&v}, []*pgtext.Converter{converter})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if strays, err := Strays(t.Context(), nil, timeline, &rows, time.UTC); strays != nil || err != nil { // with no transaction to use
		t.Errorf("got %v, %v", strays, err)
	}
}
