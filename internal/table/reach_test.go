package table

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestOnlyCodeThatCanSeeAnotherTableTiesTheTwo(t *testing.T) {
	t.Parallel()
	g := newSession(t)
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
		g.run(`drop schema public cascade; create schema public; grant usage on schema public to public;
			create table a(n int); create table other(n int); create table audit(n int unique); create view seen as table other;
			create function counted() returns int language sql as 'select count(*)::int from other'`)
		err := g.inTx(func(tx pgx.Tx) error {
			g.run(sql + "; select")
			a, other := must(Describe(t.Context(), tx, Name{"a"})), must(Describe(t.Context(), tx, Name{"other"}))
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
