package sink_test

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/sink"
)

func TestStopAtStoresAllBeforeTheRecordAndMakesItNoDeadLetter(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(0, "a", "bad", "b", "stop", "bad", "c")
	_, err := f.tryCatchUp(func(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
		problems := []error{insert(ctx, tx, records)}
		for i, r := range records {
			switch string(r.Value) {
			case "bad":
				problems = append(problems, sink.Reject(i, errors.New("bad")))
			case "stop":
				problems = append(problems, sink.StopAt(i, errors.New("ask the owner")))
			}
		}
		return errors.Join(problems...)
	})
	wantStopped(t, err, f.topic+"[0] offset 3", "ask the owner")
	f.want(written, "a", "b")
	f.want(nextOffsets, "3")
	f.want(deadOffsets, "1")
}
