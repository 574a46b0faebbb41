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
	from := func(source string) columns { return columns{"n": {From: spec.MustSource(source)}} }
	for want, route := range map[string]spec.Route{
		"set split":                {Columns: from("item.n")},
		"exists only under split":  {Match: []spec.Condition{{Source: spec.MustSource("index"), Values: []string{"0"}}}},
		"change format":            {Format: "text", Columns: from("value.a")},
		"change key_format":        {KeyFormat: "int64", Columns: from("key.a")},
		"the source value":         {Format: "bytes"},
		"name an array":            {Split: spec.MustSource("offset")},
		"cannot be compared":       {Match: []spec.Condition{{Source: spec.MustSource("value.a"), Values: []string{"{}"}}}},
		"CREATE UNIQUE INDEX":      {Mode: "upsert", KeyColumns: []string{"n"}},
		`no column "m"`:            {KeyColumns: []string{"m"}},
		"is the deleted_column":    {Mode: "upsert", OnDelete: "mark", DeletedColumn: "gone", Columns: columns{"gone": {From: spec.MustSource("value.gone")}}},
		"needs a type":             {Mode: "sql", SQL: "select 1", Columns: from("value.n")},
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
		router, err := New([]spec.Route{route}, f.pool, f.Router.log)
		if err == nil {
			err = router.Start(t.Context())
		}
		if wantError(t, err, want); !errors.Is(err, ErrMismatch) {
			t.Errorf("%v is no mismatch", err)
		}
	}
}

func TestAForeignKeyBetweenTopicsIsAHazard(t *testing.T) {
	t.Parallel()
	f := setUpRoutes(t, `create schema shop; create table shop.a(id int primary key);
		create table shop.between(id int primary key references shop.a); create table shop.b(a int references shop.between)`,
		spec.Route{Table: "a"}, spec.Route{Table: "b"}, spec.Route{Table: "missing"}, spec.Route{Topic: "other", Table: "b"})
	wantError(t, f.Start(t.Context()), "does not exist")
	for _, c := range []struct {
		role   string
		topics map[string]int
		want   int
	}{
		{"origin", map[string]int{"in": 1, "other": 1}, 1},
		{"origin", map[string]int{"in": 1}, 0},
		{"replica", map[string]int{"in": 1, "other": 1}, 0},
	} {
		f.Settings = map[string]string{"search_path": "shop", "session_replication_role": c.role}
		hazards, err := f.Hazards(t.Context(), "g", c.topics)
		if err != nil || len(hazards) != c.want || c.want > 0 && !strings.Contains(hazards[0].Problem, `from b, which topic "other" fills, to a,`) {
			t.Errorf("as %s with %v: got %q and %v", c.role, c.topics, hazards, err)
		}
	}
}

func TestAForeignKeyWithinAPatternIsAHazardOnceForAllItsTopics(t *testing.T) {
	t.Parallel()
	f := setUp(t, `create table a(id int primary key); create table b(a int references a)`, spec.Route{},
		spec.Route{TopicPattern: "x.", Table: "a"}, spec.Route{TopicPattern: "x.", Table: "b"})
	if hazards, err := f.Hazards(t.Context(), "g", map[string]int{"x1": 1, "x2": 1, "x3": 1}); err != nil || len(hazards) != 1 {
		t.Errorf("got %q and %v", hazards, err)
	}
}
