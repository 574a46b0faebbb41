package pgerr

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestWhoseFaultARealErrorIs(t *testing.T) {
	t.Parallel()
	pool := stacktest.Pool(t, stacktest.Database(t))
	raise := func(code string) string { return `do $$ begin raise 'secret' using errcode = '` + code + `'; end $$` }
	for name, c := range map[string]struct {
		setup, sql, copy string
		want             Fault
	}{
		"a value of another type":    {sql: `select 'secret'::text::int`, want: OfRecord},
		"a check":                    {setup: `create table t(v text check (v = ''))`, sql: `insert into t values ('secret')`, want: OfRecord},
		"a trigger's exception":      {sql: raise("P0001"), want: OfRecord},
		"a trigger's own violation":  {sql: raise("23514"), want: OfRecord},
		"a type's own error in COPY": {setup: `create table t(v regclass)`, sql: `copy t from stdin`, copy: "secret\n", want: OfRecord},
		"a type's syntax in a cast":  {sql: `select '''secret'::text::tsvector`, want: OfRecord},
		"a row policy": {setup: `create table t(v text); alter table t enable row level security; set local role pg_write_all_data`,
			sql: `insert into t values ('secret')`, want: OfRecord},
		"a missing grant":      {setup: `create table t(v text); set local role pg_monitor`, sql: `insert into t values ('')`, want: Outside},
		"the SQL's syntax":     {sql: `selec 1`, want: Outside},
		"a trigger's own code": {sql: raise("U0001"), want: Outside},
		"a missing table":      {sql: `copy t from stdin`, want: Outside},
		"a sequence run out":   {setup: `create sequence s maxvalue 2`, sql: `select nextval('s') from generate_series(1, 3)`, want: Outside},
		"a full disk":          {sql: raise("53100"), want: Outside},
		"a deadlock":           {sql: raise("40P01"), want: Conflict},
		"a broken trigger in COPY": {setup: `create table t(v text);
			create function f() returns trigger language plpgsql as $$ begin execute 'selec'; end $$;
			create trigger f before insert on t for each row execute function f()`, sql: `copy t from stdin`, copy: "a, 1, b\n", want: Outside},
		"a key twice": {setup: `create table t(v int primary key)`,
			sql: `insert into t values (1), (1) on conflict (v) do update set v = 1`, want: AtRecord},
	} {
		t.Run(name, func(t *testing.T) {
			tx, err := pool.Begin(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = tx.Rollback(t.Context()) }()
			if _, err := tx.Exec(t.Context(), c.setup); err != nil {
				t.Fatal(err)
			}
			_, err = tx.Conn().PgConn().CopyFrom(t.Context(), strings.NewReader(c.copy), c.sql)
			if got := FaultOf(err); err == nil || got != c.want {
				t.Fatalf("fault %d for %v, want %d", got, err, c.want)
			}
			if strings.Contains(Redact(err), "secret") {
				t.Errorf("the text for logs holds the value: %s", Redact(err))
			}
		})
	}
}

func TestAnInputErrorIsKnownInOtherLanguages(t *testing.T) {
	for where, want := range map[string]Fault{
		"COPY t, Zeile 2, Spalte words: »'open«":    OfRecord,
		"COPY t, ligne 2, colonne words : « open »": OfRecord,
		`tのCOPY、行 2、列 words: "open"`:                OfRecord,
		`unnamed portal parameter $1 = '...'`:       OfRecord,
		`unnamed portal with parameters: $1 = 'a'`:  Outside,
		`COPY t, Zeile 2: »a, 1, b«`:                Outside,
	} {
		if got := FaultOf(&pgconn.PgError{Code: "42601", Where: where}); got != want {
			t.Errorf("fault %d for %s, want %d", got, where, want)
		}
	}
}

func TestOnlyAWholeValueNearNowIsCurrent(t *testing.T) {
	now := time.Now().UTC()
	for layout, want := range map[string]bool{
		"(day) = (2006-01-02).": true, "(a, b) = (x, 2006-01-02 15:04:05.999999+00).": true, "2006-01-02T15:04:05Z\t": true,
		"(hour) = (2006-01-02T15).": true, "(minute) = (2006-01-02 15:04).": true,
		"(region) = (test 2006-01-02).": false, "(day) = (2006-01-02 BC).": false,
	} {
		if got := HoldsCurrentTime(now.Format(layout)); got != want || HoldsCurrentTime(now.AddDate(0, 0, 9).Format(layout)) {
			t.Errorf("%q: current is %v now, want %v, and never in nine days", layout, got, want)
		}
	}
}
