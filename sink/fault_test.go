package sink

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/stack/stacktest"
)

func TestWhoseFaultARealErrorIs(t *testing.T) {
	t.Parallel()
	pool := stacktest.Pool(t, stacktest.Database(t))
	raise := func(code string) string { return `do $$ begin raise 'secret' using errcode = '` + code + `'; end $$` }
	for name, c := range map[string]struct {
		setup, sql, copy string
		want             fault
	}{
		"a value of another type":    {sql: `select 'secret'::text::int`, want: ofRecord},
		"a check":                    {setup: `create table t(v text check (v = ''))`, sql: `insert into t values ('secret')`, want: ofRecord},
		"a trigger's exception":      {sql: raise("P0001"), want: ofRecord},
		"a trigger's own violation":  {sql: raise("23514"), want: ofRecord},
		"a type's own error in COPY": {setup: `create table t(v regclass)`, sql: `copy t from stdin`, copy: "secret\n", want: ofRecord},
		"a type's syntax in a cast":  {sql: `select '''secret'::text::tsvector`, want: ofRecord},
		"a row policy": {setup: `create table t(v text); alter table t enable row level security; set local role pg_write_all_data`,
			sql: `insert into t values ('secret')`, want: ofRecord},
		"a missing grant":      {setup: `create table t(v text); set local role pg_monitor`, sql: `insert into t values ('')`, want: outside},
		"the SQL's syntax":     {sql: `selec 1`, want: outside},
		"a trigger's own code": {sql: raise("U0001"), want: outside},
		"a missing table":      {sql: `copy t from stdin`, want: outside},
		"a sequence run out":   {setup: `create sequence s maxvalue 2`, sql: `select nextval('s') from generate_series(1, 3)`, want: outside},
		"a full disk":          {sql: raise("53100"), want: outside},
		"a deadlock":           {sql: raise("40P01"), want: conflict},
		"a broken trigger in COPY": {setup: `create table t(v text);
			create function f() returns trigger language plpgsql as $$ begin execute 'selec'; end $$;
			create trigger f before insert on t for each row execute function f()`, sql: `copy t from stdin`, copy: "a, 1, b\n", want: outside},
		"a key twice": {setup: `create table t(v int primary key)`,
			sql: `insert into t values (1), (1) on conflict (v) do update set v = 1`, want: ofBatch},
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
			if got := faultOf(err); err == nil || got != c.want {
				t.Fatalf("fault %d for %v, want %d", got, err, c.want)
			}
			if strings.Contains(redact(err), "secret") {
				t.Errorf("the text for logs holds the value: %s", redact(err))
			}
		})
	}
}

func TestAnInputErrorIsKnownInOtherLanguages(t *testing.T) {
	for where, want := range map[string]fault{
		"COPY t, Zeile 2, Spalte words: »'open«":    ofRecord,
		"COPY t, ligne 2, colonne words : « open »": ofRecord,
		`tのCOPY、行 2、列 words: "open"`:                ofRecord,
		`unnamed portal parameter $1 = '...'`:       ofRecord,
		`unnamed portal with parameters: $1 = 'a'`:  outside,
		`COPY t, Zeile 2: »a, 1, b«`:                outside,
	} {
		if got := faultOf(&pgconn.PgError{Code: "42601", Where: where}); got != want {
			t.Errorf("fault %d for %s, want %d", got, where, want)
		}
	}
}
