package write

import (
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestARowThatACascadeMayReachIsNotTriedAheadOfItsTurn(t *testing.T) {
	t.Parallel()
	// Deleting row 1 deletes row 2, and then the update of row 2 finds nothing to refuse.
	g := newTarget(t, `create table t (id int primary key, n int check (n >= 0)); insert into t values (1, 0), (2, 0);
		create table pairs (id int references t on delete cascade, other int); insert into pairs values (1, 2);
		create function unpair() returns trigger language plpgsql as $$ begin delete from t where id = old.other; return null; end $$;
		create trigger unpair after delete on pairs for each row execute function unpair()`, shape.Rules{Mode: spec.Update})
	for first, independent := range map[string]bool{`-{"id":1}`: false, `{"id":1}`: true} {
		var got []pgerr.Suspect
		if err := g.inTx(func(tx pgx.Tx) (err error) {
			got, err = Screen(t.Context(), tx, g.target, rowsOf(t, g.target.Columns, []string{first, `{"id":2,"n":-1}`}), time.UTC)
			return err
		}); err != nil {
			t.Fatal(err)
		}
		if want := []pgerr.Suspect{{Index: 1, Independent: independent}}; !slices.Equal(got, want) {
			t.Errorf("after %s: got %+v, want %+v", first, got, want)
		}
	}
	g.write(`-{"id":1}`)
	g.write(`{"id":2,"n":-1}`)
}
