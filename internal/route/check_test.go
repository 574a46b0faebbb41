package route

import (
	"errors"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestWhatCannotWorkIsRefusedWithItsMend(t *testing.T) {
	t.Parallel()
	f := setUp(t, `create table t(id int primary key, n int, gone bool)`, spec.Route{})
	for want, route := range map[string]spec.Route{
		"the source value":         {Format: "bytes"},
		"CREATE UNIQUE INDEX":      {Mode: "upsert", KeyColumns: []string{"n"}},
		`no column "m"`:            {KeyColumns: []string{"m"}},
		`"nowhere" does not exist`: {Mode: "sql", SQL: "insert into nowhere select _offset from batch"},
		"set key_columns":          {Table: "new", CreateTable: true, Mode: "upsert"},
		"CREATE SCHEMA far":        {Table: "far.new", CreateTable: true},
		`"tint" does not exist`:    {Table: "new", CreateTable: true, Columns: columns{"n": {Type: "tint"}}},
		"unit is for":              {AddColumns: true, Columns: columns{"m": {Type: "int", Unit: spec.Seconds}}},
		"system column":            {AddColumns: true, Columns: columns{"xmin": {From: spec.MustSource("value.x")}}},
	} {
		if route.Topic = "in"; route.Table == "" && route.Mode != "sql" {
			route.Table = "t"
		}
		router, err := New([]spec.Route{route}, f.Pool, f.Router.log)
		if err == nil {
			err = router.Start(t.Context())
		}
		if wantError(t, err, want); !errors.Is(err, ErrMismatch) {
			t.Errorf("%v is no mismatch", err)
		}
	}
}

func TestTheFirstBatchUsesThePlanOfTheStartUnlessTheTableHasChanged(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t (id int)", spec.Route{})
	for change, kept := range map[string]bool{"select": true, "alter table t add note text": false} {
		if err := f.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		atStart := f.Known[0].latest.Load()
		f.exec(change)
		f.write(records(`{"id":1}`))
		if got := f.Known[0].latest.Load() == atStart; got != kept {
			t.Errorf("after %q, the plan is kept: got %v, want %v", change, got, kept)
		}
	}
}

func TestRoutesThatNoTableTellsApartAreNumbered(t *testing.T) {
	t.Parallel()
	script := func(sql string) spec.Route {
		return spec.Route{Mode: spec.SQL, SQL: sql, Columns: columns{"n": {Type: "int"}}}
	}
	f := setUpRoutes(t, "create table t(n int)", script("insert into t select n from batch"), script("insert into t select 1 / n from batch"))
	wantError(t, f.handle(records(`{"n":0,"more":1}`)), "route 2 of the topic", "division by zero")
	if log := f.log.String(); !strings.Contains(log, "route=1 field=more") || !strings.Contains(log, "route=2 field=more") {
		t.Errorf("the log does not tell the routes apart:\n%s", log)
	}
	f.exec("drop table t")
	wantError(t, f.Start(t.Context()), "route 1 of the topic", "route 2 of the topic")
}
