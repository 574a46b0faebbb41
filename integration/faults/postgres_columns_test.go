package faults

import "testing"

var _ = register(fault{
	name: "ColumnIsAddedAndDropped",
	run: func(t *testing.T, w *world) {
		w.exec(t, `ALTER TABLE events ADD note text; ALTER TABLE events ALTER note SET DEFAULT 'new'`)
		w.await(t, "a row takes the new column's default", func() bool {
			return w.holds(`SELECT note = 'new' FROM events WHERE part = 0 ORDER BY off DESC LIMIT 1`)
		})
		w.exec(t, `ALTER TABLE events DROP note`)
	},
})

// hasFewRows is for faults that rewrite the table.
func hasFewRows(w *world) bool { return w.producer.sent.total() < 300_000 }

// The field must find a column that is new, and at another place.
var _ = register(fault{
	name: "ColumnIsReplaced",
	fits: hasFewRows,
	run: func(t *testing.T, w *world) {
		w.exec(t, `ALTER TABLE events RENAME id TO former;
			ALTER TABLE events ADD id bigint;
			UPDATE events SET id = former;
			ALTER TABLE events DROP former, ALTER id SET NOT NULL`)
	},
})

// In binary COPY, a bigint's bytes would pass for a tiny float8. The trigger reads
// amount, so the plans that it has cached go stale too.
var _ = register(fault{
	name: "ColumnIsRetyped",
	fits: hasFewRows,
	run: func(t *testing.T, w *world) {
		for _, to := range []string{"float8", "numeric", "integer", "bigint"} {
			w.exec(t, `ALTER TABLE events ALTER id TYPE `+to+`, ALTER amount TYPE `+to)
			w.awaitProgress(t)
		}
	},
})

func TestANewNotNullColumnHoldsTheSinkUntilItIsMended(t *testing.T) {
	t.Parallel()
	w := newWorld(t, options{yaml: "max_bad_in_a_row: 20"})
	// A partition that is held at a record which is bad in itself would rightly stay so.
	resume := w.producer.pause()
	w.producer.onlyGood.Store(true)
	w.awaitCaughtUp(t)
	resume()
	resume = w.pauseChecks() // good records are about to become dead letters
	w.exec(t, `ALTER TABLE events ADD region text NOT NULL DEFAULT 'old'; ALTER TABLE events ALTER region DROP DEFAULT`)
	w.awaitCause(t, "max_bad_in_a_row")
	w.awaitCause(t, `column "region"`)
	w.await(t, "every partition is held", func() bool { return w.holds(`SELECT bool_and(bad_in_a_row >= 20) FROM lockstep.offsets`) })
	w.awaitStandstill(t)
	if !w.holds(`SELECT count(*) = $1 AND bool_and(n = 20) FROM (SELECT count(*) FROM lockstep.dead_letters d
		WHERE record_offset > (SELECT coalesce(max(off), -1) FROM events WHERE part = d.partition) GROUP BY partition) since (n)`, w.partitions) {
		t.Error("a partition does not have 20 dead letters after its last row")
	}

	// The good ones are whole, so they can become the rows that the checker expects.
	w.exec(t, `ALTER TABLE events ALTER region SET DEFAULT 'new';
		WITH mended AS (DELETE FROM lockstep.dead_letters WHERE error LIKE '%"region"%' RETURNING *)
		INSERT INTO events (part, off, id, account, amount)
		SELECT partition, record_offset, r.* FROM mended,
			json_to_record(encode(value, 'escape')::json) r (id bigint, account integer, amount bigint)
		ORDER BY record_offset`)
	resume()
	w.awaitProgress(t)
	w.producer.onlyGood.Store(false)
	w.finish()
}
