package faults

import (
	"slices"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/migrations"
)

// A batch calls lockstep.fail when its conditional update has missed a row. With a
// function that lets that pass, a batch commits whoever holds the claim.
func TestTheCheckerCatchesASinkWithoutTheConditionalUpdate(t *testing.T) {
	t.Parallel()
	catchMutant(t, freezeWithABuffer, `
		CREATE OR REPLACE FUNCTION lockstep.fail(code text, cause text) RETURNS void LANGUAGE plpgsql AS $$
		BEGIN
			IF code <> '`+pgerr.StaleClaim+`' THEN
				RAISE USING ERRCODE = code, MESSAGE = cause;
			END IF;
		END $$`, nil)
}

// The batch still checks its claim. At its COMMIT, a trigger sets the offsets back and
// notes where they were to go. The tap stores them in a second transaction once the
// reply to that COMMIT is on its way, as a sink would do on hearing it.
func TestTheCheckerCatchesASinkThatStoresOffsetsInASecondTransaction(t *testing.T) {
	t.Parallel()
	const setBack = `
		CREATE TABLE unstored (backend int, partition int, token uuid, from_offset bigint, to_offset bigint);
		CREATE FUNCTION note_move() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			INSERT INTO unstored VALUES (pg_backend_pid(), OLD.partition, OLD.claim_token, OLD.next_offset);
			RETURN NULL;
		END $$;
		-- Only a transaction's first move of a row changes updated_at.
		CREATE TRIGGER note_move AFTER UPDATE ON lockstep.offsets
			FOR EACH ROW WHEN (NEW.updated_at <> OLD.updated_at) EXECUTE FUNCTION note_move();

		CREATE FUNCTION set_back() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN
			IF current_query() = 'COMMIT' THEN
				UPDATE unstored u SET to_offset = o.next_offset FROM lockstep.offsets o
				WHERE backend = NEW.backend AND u.partition = NEW.partition AND o.partition = NEW.partition;
				UPDATE lockstep.offsets SET next_offset = NEW.from_offset WHERE partition = NEW.partition;
			ELSE -- The sink fires deferred triggers early, so this one queues itself again.
				SET CONSTRAINTS set_back DEFERRED;
				UPDATE unstored SET token = token WHERE backend = NEW.backend AND partition = NEW.partition;
			END IF;
			RETURN NULL;
		END $$;
		CREATE CONSTRAINT TRIGGER set_back AFTER INSERT OR UPDATE OF token ON unstored INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION set_back()`
	const store = `
		WITH u AS (DELETE FROM unstored WHERE backend = $1 RETURNING *)
		UPDATE lockstep.offsets o SET next_offset = to_offset FROM u
		WHERE o.partition = u.partition AND claim_token = token AND next_offset = from_offset`
	catchMutant(t, loseCommitReply, setBack, func(w *world, tap *stacktest.Tap) {
		tap.BeforeReply(atCommit, func(backend int) {
			if _, err := w.pool().Exec(t.Context(), store, backend); err != nil && t.Context().Err() == nil {
				t.Errorf("the second transaction: %v", err)
			}
		})
	})
}

const storedTwice = `SELECT count(*) > count(DISTINCT id) FROM events`

// catchMutant runs a fault that the real sink withstands against a mutant, which is
// the real binary with the mutation's SQL run on its schema.
func catchMutant(t *testing.T, fault func(*testing.T, *world), mutation string, prepareTap func(*world, *stacktest.Tap)) {
	w := newWorld(t, options{tapped: true, prepareTap: prepareTap, prepare: func(w *world) {
		must(t, migrations.Up(t.Context(), w.pool()))
		w.exec(t, mutation)
	}})
	// A mutant that repeats records by itself would prove nothing about the fault.
	w.awaitProgress(t)
	if w.holds(storedTwice) {
		t.Fatal("the mutant has stored a record twice before any fault")
	}
	// The batch that a fault meets may hold nothing but a transaction marker.
	for tries := 0; !w.holds(storedTwice); tries++ {
		if tries == 30 {
			t.Fatalf("the mutant has stored no record twice in %d faults", tries)
		}
		fault(t, w)
		w.awaitProgress(t)
	}
	w.await(t, "a snapshot finds a wrong sum", func() bool { return slices.Contains(rulesOf(w.checker.found()), ruleSums) })
	found := w.verdict()
	t.Log(found)
	if !slices.Contains(rulesOf(found), ruleDuplicate) {
		t.Errorf("the checker did not find that %s", ruleDuplicate)
	}
}
