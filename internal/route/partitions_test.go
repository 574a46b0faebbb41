package route

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

const (
	byTime = "create table t(id int, at timestamptz) partition by range (at);"
	// partitionsOfT lists the partitions with no others below them, as name, bounds and rows.
	partitionsOfT = `select concat_ws(' ', relname, regexp_replace(pg_get_expr(relpartbound, oid), 'FOR VALUES FROM |[()'']| 00:00:00|:00[+]00|[+]00', '', 'g'),
		(select count(*) from t where t.tableoid = c.oid)) from pg_class c where relispartition and relkind = 'r' order by relname collate "C"`
)

func times(values ...string) (all []string) {
	for i, value := range values {
		all = append(all, fmt.Sprintf(`{"id":%d,"at":%s}`, i, value))
	}
	return all
}

func TestPartitionsAreMadeAsRowsNeedThem(t *testing.T) {
	t.Parallel()
	f := setUp(t, "select", spec.Route{})
	long := strings.Repeat("ü", 31)
	for name, c := range map[string]struct {
		sql           string
		route         spec.Route
		records, want []string
		bad           []int64
	}{
		"weeks of dates": {"create table t(id int, at date) partition by range (at)", spec.Route{CreatePartitions: spec.Week, TimeZone: zone("Asia/Tokyo")},
			times(`"2024-12-29"`, `"2024-12-30"`, `"2025-01-05"`), []string{"t_2024_w52 2024-12-23 TO 2024-12-30 1", "t_2025_w01 2024-12-30 TO 2025-01-06 2"}, nil},
		"a time is rounded first": {"create table t(id int, at timestamp(0)) partition by range (at)", spec.Route{CreatePartitions: spec.Year},
			times(`"2023-06-01 00:00:00"`, `"2023-12-31 23:59:59.7"`), []string{"t_2023 2023-01-01 TO 2024-01-01 1", "t_2024 2024-01-01 TO 2025-01-01 1"}, nil},
		"days in a zone that skips midnight": {byTime, spec.Route{CreatePartitions: spec.Day, TimeZone: zone("America/Sao_Paulo")},
			times(`"2018-11-04 12:00:00"`, `"2018-11-04T02:59:59Z"`, `"2018-11-05T01:00:00+01:00"`),
			[]string{"t_2018_11_03 2018-11-03 03:00 TO 2018-11-04 03:00 1", "t_2018_11_04 2018-11-04 03:00 TO 2018-11-05 02:00 2"}, nil},
		"only the gaps, under names that are free": {byTime + "create table mid partition of t for values from ('2025-01-10Z') to ('2025-01-20Z'); create type t_2025_01 as enum ()",
			spec.Route{CreatePartitions: spec.Month}, times(`"2025-01-25T00:00:00Z"`, `"2025-01-15T00:00:00Z"`, `"2025-01-05T00:00:00Z"`),
			[]string{"mid 2025-01-10 TO 2025-01-20 1", "t_2025_01_2 2025-01-20 TO 2025-02-01 1", "t_2025_01_3 2025-01-01 TO 2025-01-10 1"}, nil},
		"a long name": {"create table " + long + "(id int, at date) partition by range (at); create view t as select tableoid, id from " + long,
			spec.Route{Table: long, CreatePartitions: spec.Month}, times(`"2025-01-25"`), []string{strings.Repeat("ü", 27) + "_2025_01 2025-01-01 TO 2025-02-01 1"}, nil},
		"times that get none": {byTime + "alter table t add check (id <> 3)", spec.Route{CreatePartitions: spec.Year},
			times("null", `"infinity"`, `"2999-01-01T00:00:00Z"`, `"2020-01-01T00:00:00Z"`, `"0001-01-01T00:00:00Z"`), []string{"t_0001 0001-01-01 TO 0002-01-01 1"}, []int64{0, 1, 2, 3}},
		"a DEFAULT partition": {byTime + "create table rest partition of t default; insert into t values (9, '2021-05-05Z')", spec.Route{CreatePartitions: spec.Year},
			times("null", `"-infinity"`, `"2021-01-01T00:00:00Z"`, `"2022-01-01T00:00:00Z"`), []string{"rest DEFAULT 4", "t_2022 2022-01-01 TO 2023-01-01 1"}, nil},
		"partitions below partitions": {byTime + `create table y partition of t for values from ('2020-01-01Z') to ('2020-12-15Z') partition by range (at);
			create table h partition of t for values from ('2021-01-01Z') to (maxvalue) partition by hash (id);
			create table h0 partition of h for values with (modulus 1, remainder 0)`, spec.Route{CreatePartitions: spec.Month},
			times(`"2020-12-14T00:00:00Z"`, `"2020-12-15T00:00:00Z"`, `"2999-01-01T00:00:00Z"`),
			[]string{"h0 FOR VALUES WITH modulus 1, remainder 0 1", "t_2020_12 2020-12-01 TO 2020-12-15 1", "t_2020_12_2 2020-12-15 TO 2021-01-01 1"}, nil},
		"a default, beside an identity and a generated column": {`create table t(n int generated always as identity, id int, twice int generated always as (2 * id) stored,
			at date default '2019-03-03') partition by range (at)`, spec.Route{CreatePartitions: spec.Year, AddColumns: true},
			[]string{`{"id":1}`, `{"id":2,"at":"2020-01-01","more":1}`}, []string{"t_2019 2019-01-01 TO 2020-01-01 1", "t_2020 2020-01-01 TO 2021-01-01 1"}, nil},
		"an expression": {byTime, spec.Route{CreatePartitions: spec.Year, Where: "id > 0", Columns: columns{"at": {SQL: "at - interval '1 year'"}}},
			times(`"2010-01-01T00:00:00Z"`, `"2020-01-01T00:00:00Z"`), []string{"t_2019 2019-01-01 TO 2020-01-01 1"}, nil},
		"a move, and no delete or update": {`create table t(id int, at date, primary key (id, at)) partition by range (at);
			create table old partition of t for values from (minvalue) to ('2001-01-01'); insert into t values (1, '2000-01-01')`,
			spec.Route{CreatePartitions: spec.Year, Envelope: spec.Debezium, Mode: spec.Update}, []string{
				`{"op":"d","before":{"id":1,"at":"2005-01-01"}}`, `{"op":"u","after":{"id":1,"at":"2006-01-01"}}`,
				`{"op":"u","before":{"id":1,"at":"2000-01-01"},"after":{"id":1,"at":"2007-01-01"}}`,
			}, []string{"old MINVALUE TO 2001-01-01 0", "t_2007 2007-01-01 TO 2008-01-01 1"}, nil},
		"checks that are still to come": {byTime + `create table shops(id int primary key); insert into shops values (0), (1), (2); create table rest partition of t default;
			alter table t add foreign key (id) references shops initially deferred`, spec.Route{CreatePartitions: spec.Year},
			times("null", `"2021-01-01T00:00:00Z"`, `"2022-01-01T00:00:00Z"`), []string{"rest DEFAULT 1", "t_2021 2021-01-01 TO 2022-01-01 1", "t_2022 2022-01-01 TO 2023-01-01 1"}, nil},
		"a table that is itself a partition": {`create table whole(id int, at date) partition by list (id);
			create table t partition of whole for values in (0) partition by range (at)`, spec.Route{CreatePartitions: spec.Year},
			times(`"2020-01-01"`, `"2021-01-01"`), []string{"t_2020 2020-01-01 TO 2021-01-01 1"}, []int64{1}},
		"a history": {`create table t(id int, at date, valid_from timestamptz, valid_to timestamptz, primary key (id, valid_from)) partition by range (valid_from)`,
			spec.Route{CreatePartitions: spec.Year, Mode: spec.History, KeyColumns: []string{"id"}, Columns: columns{"valid_from": {From: spec.MustSource("value.since")}}},
			[]string{`{"id":1,"since":"2020-05-05T00:00:00Z"}`, `{"id":1,"since":"2021-05-05T00:00:00Z"}`},
			[]string{"t_2020 2020-01-01 TO 2021-01-01 1", "t_2021 2021-01-01 TO 2022-01-01 1"}, nil},
	} {
		if c.route.Topic = "in"; c.route.Table == "" {
			c.route.Table = "t"
		}
		for _, size := range []int{1, len(c.records)} {
			f.Router = must(New([]spec.Route{c.route}, f.Pool, f.Router.log))
			tx := must(f.Pool.Begin(t.Context()))
			must(tx.Exec(t.Context(), c.sql))
			var bad []int64
			for batch := range slices.Chunk(records(c.records...), size) {
				bad = append(bad, f.apply(tx, batch)...)
			}
			must(tx.Exec(t.Context(), "set local timezone = 'UTC'"))
			got := must(pgx.CollectRows(must(tx.Query(t.Context(), partitionsOfT)), pgx.RowTo[string]))
			if !slices.Equal(got, c.want) || !slices.Equal(bad, c.bad) {
				t.Errorf("%s, in batches of %d:\ngot  %q, bad %v\nwant %q, bad %v", name, size, got, bad, c.want, c.bad)
			}
			_ = tx.Rollback(t.Context())
		}
	}
}

func TestOnlyARangeOfOneTimeGetsPartitions(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t()", spec.Route{CreatePartitions: spec.Day})
	for _, key := range []string{"", "partition by range (id)", "partition by list (at)", "partition by range (at, id)", "partition by range ((at + 1))"} {
		f.exec("drop table t; create table t(id int, at date) " + key)
		wantError(t, f.Start(t.Context()), ErrMismatch.Error(), "a range of one date or timestamp column")
	}
}

// awaitWaiters returns once n sessions of the fixture's database wait for a lock.
func (f *fixture) awaitWaiters(n int) {
	stacktest.Eventually(f.t, "sessions wait for a lock", func() bool {
		return stacktest.Rows(f.t, f.Pool, "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'")[0] == fmt.Sprint(n)
	})
}

func TestMembersThatRaceMakeOnePartitionAndHoldUpNoOther(t *testing.T) {
	t.Parallel()
	f := setUp(t, byTime+"create table old partition of t for values from (minvalue) to ('2020-01-01Z')", spec.Route{CreatePartitions: spec.Year})
	first := must(f.Pool.Begin(t.Context()))
	defer first.Rollback(t.Context())
	if err := f.Handle(t.Context(), first, records(times(`"2021-01-01T00:00:00Z"`)...)); err != nil {
		t.Fatal(err)
	}
	rivals := make(chan error)
	for range 2 {
		go func() { rivals <- f.handle(records(times(`"2021-02-02T00:00:00Z"`, `"2022-02-02T00:00:00Z"`)...)) }()
	}
	f.awaitWaiters(2)
	f.write(records(times(`"2019-01-01T00:00:00Z"`)...))
	f.want("select count(*) from t", "1")
	for _, err := range []error{first.Commit(t.Context()), <-rivals, <-rivals} {
		if err != nil {
			t.Fatal(err)
		}
	}
	f.want("select tableoid::regclass::text, count(*) from t group by 1 order by 1", "old | 1", "t_2021 | 3", "t_2022 | 2")
}

func TestAReaderOfTheDefaultPartitionIsNoRecordsFault(t *testing.T) {
	t.Parallel()
	f := setUp(t, byTime+"create table rest partition of t default", spec.Route{CreatePartitions: spec.Year})
	reader := must(f.Pool.Begin(t.Context()))
	defer reader.Rollback(t.Context())
	must(reader.Exec(t.Context(), "select from t"))
	if err := f.handle(records(times(`"2021-01-01T00:00:00Z"`)...)); pgerr.Code(err) != pgerr.LockTimeout || pgerr.FaultOf(err) != pgerr.Outside {
		t.Errorf("got %v, want a lock's timeout", err)
	}
}

func TestAMissingPartitionNearNowIsTheOperators(t *testing.T) {
	t.Parallel()
	for _, mode := range []spec.Mode{spec.Insert, spec.Upsert} {
		f := setUp(t, byTime+"alter table t add primary key (id, at)", spec.Route{Mode: mode})
		for days, want := range map[int]pgerr.Fault{-8: pgerr.OfRecord, -6: pgerr.AtRecord, 6: pgerr.AtRecord, 8: pgerr.OfRecord} {
			if err := f.handle(records(times(time.Now().AddDate(0, 0, days).Format(`"` + time.RFC3339 + `"`))...)); pgerr.FaultOf(err) != want {
				t.Errorf("%s, %d days from now: %v has fault %d", mode, days, err, pgerr.FaultOf(err))
			}
		}
	}
}

func TestNestedRowsInNewPartitionsFollowAPlainModel(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create table t(id int, at_day date, a_b int check (a_b >= 0), primary key (id, at_day)) partition by range (at_day)",
		spec.Route{Mode: spec.Upsert, Flatten: true, CreatePartitions: spec.Year})
	r := rand.New(rand.NewPCG(1, 2))
	var all []sink.Record
	var wantBad []int64
	lines := map[string]string{} // a row by its key, or a partition by its name
	for n := range 40 {
		id, year := r.IntN(2), pick(r, 2020, 2021, 2022, 2999)
		k, row := keyed{key: fmt.Sprintf(`{"id":%d,"at":{"day":"%d-01-01"}}`, id, year)}, fmt.Sprintf("(%d,%d-01-01,", id, year)
		b := pick(r, "", "null", "-1", fmt.Sprint(n))
		if b != "" {
			k.value = pick(r, `{"a":{"b":`+b+`}}`, `{"a_b":`+b+`}`, strings.Replace(`{"a":{"b":`+b+`}}`, `{"b":null}`, "null", 1))
		}
		switch all = append(all, k.record(n)); {
		case b == "":
			delete(lines, row)
		case b == "-1", year == 2999:
			wantBad = append(wantBad, int64(n))
		default:
			lines[row], lines[fmt.Sprint("t_", year)] = row+strings.TrimPrefix(b, "null")+")", fmt.Sprint("t_", year)
		}
	}
	const query = `select t::text collate "C" from t union all select relname from pg_class where relpartbound is not null order by 1`
	for _, size := range []int{1, 7, len(all)} {
		got, bad := f.outcome(query, slices.Collect(slices.Chunk(all, size)))
		if want := slices.Sorted(maps.Values(lines)); !slices.Equal(got, want) || !slices.Equal(bad, wantBad) {
			t.Errorf("batches of %d:\ngot  %q, bad %v\nwant %q, bad %v", size, got, bad, want, wantBad)
		}
	}
}

func init() {
	batchingCases["nested fields into partitions that are made"] = batchingCase{
		sql: `create table t(id int, at_day date, a_b int check (a_b >= 0), primary key (id, at_day)) partition by range (at_day);
			create table mid partition of t for values from ('2020-03-01') to ('2020-06-01')`,
		query:  `select tableoid::regclass || t::text from t union all select relname || pg_get_expr(relpartbound, oid) from pg_class where relpartbound is not null order by 1`,
		routes: []spec.Route{{Table: "t", Mode: spec.Upsert, Flatten: true, CreatePartitions: spec.Year}},
		draw: func(r *rand.Rand, n int) keyed {
			key := fmt.Sprintf(`{"id":%d,"at":{"day":%q}}`, r.IntN(2), pick(r, "2020-01-01", "2020-04-01", "2020-09-01", "2020-09-01", "2999-01-01"))
			return keyed{key, pick(r, "", `{"a":null}`, `{"a":{"b":-1}}`, fmt.Sprintf(`{"a":{"b":%d}}`, n), fmt.Sprintf(`{"a_b":%d}`, n))}
		},
	}
}

func TestADefaultThatMovesOnIsNoRecordsFault(t *testing.T) {
	t.Parallel()
	f := setUp(t, `create sequence days; create table t(id int, at date default date '2020-01-01' + nextval('days')::int) partition by range (at)`,
		spec.Route{CreatePartitions: spec.Day})
	err := f.handle(records(`{"id":1}`))
	if wantError(t, err, "no partition"); pgerr.FaultOf(err) != pgerr.AtRecord {
		t.Errorf("%v has fault %d", err, pgerr.FaultOf(err))
	}
}

func TestPartitionsHaveALimit(t *testing.T) {
	t.Parallel()
	f := setUp(t, byTime, spec.Route{CreatePartitions: spec.Year})
	tx := must(f.Pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	r := must(f.Topic("in")).Routes[0]
	timeline := must(r.describe(t.Context(), tx)).Timeline
	timeline.Count = shape.MaxPartitions - 1
	if last, err := r.MissingPartitions(t.Context(), tx, timeline, []shape.Moment{0, 1}, nil); len(last) != 1 {
		t.Errorf("got %v, %v for the last partition", last, err)
	}
	_, err := r.MissingPartitions(t.Context(), tx, timeline, []shape.Moment{0, -1}, nil)
	if wantError(t, err, "past 5000"); pgerr.FaultOf(err) != pgerr.OfRecord {
		t.Errorf("%v is not the record's fault", err)
	}
}
