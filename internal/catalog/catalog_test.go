package catalog

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestAChangeDeepInsideATypeChangesTheVersion(t *testing.T) {
	t.Parallel()
	pool := stacktest.Pool(t, stacktest.Database(t))
	must(pool.Exec(t.Context(), `create type tone as enum ('warm', 'cold'); create type pair as (n int, s text);
		create type line_item as (sku text, seen_at timestamptz); create type basket as (items line_item[]);
		create domain baskets as basket[]; create table t(v baskets, w tone[])`))
	version := func() (v Version) {
		if err := pgx.BeginFunc(t.Context(), pool, func(tx pgx.Tx) (err error) { v, err = Lock(t.Context(), tx, "t", nil); return err }); err != nil {
			t.Fatal(err)
		}
		return v
	}
	for change, matters := range map[string]bool{
		"alter type line_item add attribute extra int":      true,
		"alter type line_item rename attribute sku to code": true,
		"alter type line_item drop attribute seen_at":       true,
		"alter type tone add value ''":                      true,
		"alter type pair add attribute extra int":           false,
	} {
		before := version()
		if must(pool.Exec(t.Context(), change)); (version() != before) != matters {
			t.Errorf("%s: the version changed: %v", change, !matters)
		}
	}
}

func TestOnlyCodeThatCanSeeAnotherTableOrdersTheTwo(t *testing.T) {
	t.Parallel()
	pool := stacktest.Pool(t, stacktest.Database(t))
	trigger := func(table, body string) string {
		return `create function ` + table + `_f() returns trigger language plpgsql as $f$ begin ` + body + `; return new; end $f$;
			create trigger f before insert on ` + table + ` for each row execute function ` + table + `_f();`
	}
	for sql, want := range map[string]bool{
		``: false,
		trigger("a", `if tg_op = 'other' then new.n := length(now()::text); end if /* other */`):                              false,
		trigger("a", `insert into audit values (1)`):                                                                          false,
		trigger("a", `perform from public.OTHER`):                                                                             true,
		trigger("a", `perform from "other"`):                                                                                  true,
		trigger("a", `execute 'select 1'`):                                                                                    true,
		trigger("a", `perform from seen`):                                                                                     true,
		trigger("a", `new.n := counted ()`):                                                                                   true,
		trigger("a", `insert into audit values (1)`) + trigger("other", `insert into audit values (2)`):                       true,
		trigger("a", `insert into audit values (1)`) + trigger("audit", `perform from other`):                                 true,
		trigger("a", `delete from audit`) + `alter table other add foreign key (n) references audit (n)`:                      true,
		`alter table a enable row level security; create policy p on a using (n > 0); set local role pg_monitor`:              false,
		`alter table a enable row level security; create policy p on a using (n in (table other)); set local role pg_monitor`: true,
	} {
		must(pool.Exec(t.Context(), `drop schema public cascade; create schema public; grant usage on schema public to public;
			create table a(n int); create table other(n int); create table audit(n int unique); create view seen as table other;
			create function counted() returns int language sql as 'select count(*)::int from other'`))
		err := pgx.BeginFunc(t.Context(), pool, func(tx pgx.Tx) error {
			must(tx.Exec(t.Context(), sql+"; select"))
			a, other := must(Describe(t.Context(), tx, "a")), must(Describe(t.Context(), tx, "other"))
			if a.Meets(other) != want || other.Meets(a) != want {
				t.Errorf("%s: got %v, want %v", sql, !want, want)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
