package route

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

const definitionOfT = `select attname || ' ' || format_type(atttypid, atttypmod) from pg_attribute
	where attrelid = 't'::regclass and attnum > 0 order by attnum`

func TestACreatedTableHasWideTypes(t *testing.T) {
	t.Parallel()
	f := setUp(t, "select", spec.Route{
		CreateTable: true, Mode: "upsert", KeyColumns: []string{"id"}, KeyFormat: "int32", OnDelete: "mark", DeletedColumn: "gone",
		Columns: columns{
			"at": {From: spec.MustSource("timestamp")}, "o": {From: spec.MustSource("offset")}, "secret": {Skip: true}, "made_at": {Unit: spec.Millis},
			"price": {Type: "numeric(6,2)"}, "city": {From: spec.MustSource("value.ship.city")},
		},
	})
	if err := f.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	all := records(`{"n":1,"s":"x","ok":true,"doc":[],"none":null,"Secret":1,"madeAt":5}`, `{"later":1,"ship":{"city":"Oslo"}}`)
	all[0].Key, all[1].Key = []byte{0, 0, 0, 7}, []byte{255, 255, 255, 255}
	f.write(all)
	f.want(definitionOfT, "n numeric", "s text", "ok boolean", "doc jsonb", "none text", "made_at timestamp with time zone", "id integer",
		"at timestamp with time zone", "o bigint", "price numeric(6,2)", "gone boolean", "city text")
	f.want("select id, city, gone from t order by 1", "-1 | Oslo | f", "7 | NULL | f")
}

func TestACreatedColumnKeepsAllThatItsLayoutReads(t *testing.T) {
	t.Parallel()
	f := setUp(t, "select", spec.Route{CreateTable: true, Columns: columns{
		"a": {Layout: "%D %T"}, "b": {Layout: "%F %-H:%M"}, "c": {Layout: "%D"}, "d": {Layout: "%R"},
	}})
	if err := f.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.write(records(`{"a":"03/09/31 04:05:06","b":"2031-03-09 4:05","c":"03/09/31","d":"04:05"}`))
	f.want(definitionOfT, "a timestamp with time zone", "b timestamp with time zone", "c date", "d time without time zone")
}

func TestNamesFromRecordsStayIdentifiers(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(n int)", spec.Route{AddColumns: true})
	f.write(records(`{"a\"; drop table t; --":1,"$1 %s\\":2,"a_b":3,"aB":4,"größe":5}`))
	for name, want := range map[string]string{
		strings.Repeat("ü", 32): "63 bytes", `a\u0000`: "NUL", `\ud83c`: "UTF-8", "xmin": "system column", "": "empty",
	} {
		wantError(t, f.handle(records(`{"fine":1,"`+name+`":1}`)), "record 0:", want)
	}
	wide := `{"n":1`
	for i := range shape.MaxColumns {
		wide += fmt.Sprintf(`,"f%d":1`, i)
	}
	wantError(t, f.handle(records(wide+"}")), "record 0:", "500 columns")
	f.want(definitionOfT, "n integer", `a"; drop table t; -- numeric`, `$1 %s\ numeric`, "a_b numeric", "aB numeric", "größe numeric")
	f.want("table t", "NULL | 1 | 2 | 3 | 4 | 5")
}

func TestMembersGrowTablesAtOnceWithoutADeadlock(t *testing.T) {
	t.Parallel()
	routes := []spec.Route{
		{Topic: "in", Table: "t", CreateTable: true, AddColumns: true}, {Topic: "in", Table: "u", CreateTable: true, AddColumns: true},
	}
	f := setUpRoutes(t, "select", routes...)
	var members sync.WaitGroup
	for n := range 4 {
		member := &fixture{t: t, Router: must(New(routes, f.Pool, f.Router.log))}
		routes[0], routes[1] = routes[1], routes[0]
		members.Go(func() {
			for round := range 3 {
				if err := member.handle(records(`{"n":1}`, fmt.Sprintf(`{"n":1,"all%d":1,"own%d":1}`, round, n))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	members.Wait()
	for _, name := range []string{"t", "u"} {
		f.want("select count(*), count(all2), count(own3) from "+name, "24 | 4 | 3")
	}
}

func TestGrowthThatWasRolledBackIsDoneAgain(t *testing.T) {
	t.Parallel()
	f := setUp(t, "select", spec.Route{CreateTable: true, AddColumns: true})
	for _, value := range []string{"1", "true"} {
		tx := must(f.Pool.Begin(t.Context()))
		if err := f.Handle(t.Context(), tx, records(`{"a":1}`, `{"b":`+value+`}`)); err != nil {
			t.Error(err)
		}
		_ = tx.Rollback(t.Context())
	}
	f.write(records(`{"a":"x"}`, `{"b":"y"}`))
	f.want("table t", "x | NULL", "NULL | y")
}

func TestATableGrowsWhileChecksAreDeferred(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id int primary key, up int references t initially deferred)", spec.Route{AddColumns: true})
	err := pgx.BeginFunc(t.Context(), f.Pool, func(tx pgx.Tx) error {
		return f.Handle(t.Context(), tx, records(`{"id":1,"up":1}`, `{"id":2,"up":3,"s":"x"}`, `{"id":3}`))
	})
	if err != nil {
		t.Fatal(err)
	}
	f.want("select * from t order by 1", "1 | 1 | NULL", "2 | 3 | x", "3 | NULL | NULL")
}
