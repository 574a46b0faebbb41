package route

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

// timedChange is a change to a source row, as Debezium would send it. A field is "" if it is absent.
type timedChange struct {
	id, oldID, at int
	deletes       bool
	a, b          string
}

const unavailable = `"__debezium_unavailable_value"`

func drawTimedChange(r *rand.Rand, n int) timedChange {
	c := timedChange{id: 1 + r.IntN(3), at: n/4 + r.IntN(2), deletes: r.IntN(4) == 0}
	c.a, c.b = pick(r, fmt.Sprint(n), fmt.Sprint(n), fmt.Sprint(n), "", "", "-1"), pick(r, fmt.Sprint(n), fmt.Sprint(n), "", "", "null", pick(r, "", unavailable))
	if r.IntN(16) == 0 && !c.deletes {
		c.oldID = 1 + c.id%3
	}
	return c
}

func (c timedChange) keyed() keyed {
	op, before, after := "u", sourceRow{id: c.oldID}.String(), fmt.Sprintf(`{"id":%d`, c.id)
	for name, value := range map[string]string{"a": c.a, "b": c.b} {
		if value != "" {
			after += fmt.Sprintf(",%q:%s", name, value)
		}
	}
	if after += "}"; c.deletes {
		op, before, after = "d", after, "null"
	}
	// The columns round to seconds.
	return keyed{fmt.Sprintf(`{"id":%d}`, c.id), fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"connector":"postgresql","ts_ms":%d}}`,
		op, before, after, 1000*c.at+len(after))}
}

type modelVersion struct {
	a, b     string
	from, to int // to is open while the version is
}

const open = -1

// historyModel applies one change at a time, as the manual says.
type historyModel struct {
	checked, refusesEmpty bool
	versions              map[int][]modelVersion
}

// openAt returns the key's open version, unless that began after the time.
func (m *historyModel) openAt(id, at int) *modelVersion {
	if all := m.versions[id]; len(all) > 0 && all[len(all)-1].to == open && all[len(all)-1].from <= at {
		return &all[len(all)-1]
	}
	return nil
}

func (m *historyModel) end(id, at int) {
	all := m.versions[id]
	if v := m.openAt(id, at); v == nil {
		return
	} else if v.to = at; v.from == at && (m.refusesEmpty || len(all) > 1 && all[len(all)-2].to == at) {
		m.versions[id] = all[:len(all)-1]
	}
}

func (m *historyModel) apply(c timedChange) (good bool) {
	if c.deletes {
		m.end(c.id, c.at)
		return true
	}
	all := m.versions[c.id]
	if len(all) == 0 || c.at >= max(all[len(all)-1].from, all[len(all)-1].to) {
		base := cmp.Or(m.openAt(c.oldID, c.at), m.openAt(c.id, c.at))
		if c.b == unavailable && base == nil || c.a == "-1" && m.checked {
			return false
		}
		base = cmp.Or(base, &modelVersion{a: "7", b: "null"})
		next := modelVersion{cmp.Or(c.a, base.a), cmp.Or(strings.TrimPrefix(c.b, unavailable), base.b), c.at, open}
		if len(all) > 0 && all[len(all)-1].from == c.at {
			all = all[:len(all)-1]
		} else if v := m.openAt(c.id, c.at); v != nil {
			v.to = c.at
		}
		m.versions[c.id] = append(all, next)
	}
	m.end(c.oldID, c.at)
	return true
}

func (m *historyModel) rows() (rows []string) {
	for _, id := range slices.Sorted(maps.Keys(m.versions)) {
		for _, v := range m.versions[id] {
			rows = append(rows, fmt.Sprintf("%d %s %s %d %d", id, v.a, v.b, v.from, v.to))
		}
	}
	return rows
}

const (
	historyColumns = `id int, a int not null default 7, b text, valid_from timestamptz(0), valid_to timestamptz(0)`
	historyQuery   = `select concat_ws(' ', id, a, coalesce(b, 'null'), extract(epoch from valid_from)::int, coalesce(extract(epoch from valid_to)::int, -1))
		from t order by id, valid_from`
)

var debeziumHistory = spec.Route{Table: "t", Mode: spec.History, Envelope: spec.Debezium, KeyColumns: []string{"id"}}

func init() {
	batchingCases["a history whose keys compete, with a trigger that changes what is carried over"] = batchingCase{
		sql: `create table t(` + historyColumns + `, primary key (id, valid_from)); create unique index on t ((a % 5)) where valid_to is null;
			create function grow() returns trigger language plpgsql as $$begin new.b := new.b || '+'; return new; end$$;
			create trigger grow before insert or update on t for each row execute function grow()`,
		query: historyQuery, routes: []spec.Route{debeziumHistory},
		draw: func(r *rand.Rand, n int) keyed {
			c := drawTimedChange(r, n)
			c.b = strings.TrimPrefix(c.b, unavailable)
			return c.keyed()
		},
	}
}

func TestAHistoryIsAsItsModelHoweverItIsBatched(t *testing.T) {
	for name, c := range map[string]struct {
		sql   string
		model historyModel
	}{
		"plain": {sql: `create table t(` + historyColumns + `, primary key (id, valid_from))`},
		"constrained": {`create extension btree_gist; create table t(serial serial primary key, ` + historyColumns + `, check (a >= 0), check (valid_to > valid_from),
				exclude using gist (id with =, tstzrange(valid_from, valid_to) with &&));
			create unique index on t (id) where valid_to is null`, historyModel{checked: true, refusesEmpty: true}},
		"without overlaps": {`create extension btree_gist; create table t(` + historyColumns + `,
			during tstzrange generated always as (tstzrange(valid_from, valid_to)) stored, primary key (id, during without overlaps))`, historyModel{refusesEmpty: true}},
		"with only a partial index": {sql: `create table t(` + historyColumns + `); create unique index on t (id) where valid_to is null`},
		"partitioned": {sql: `create table t(` + historyColumns + `, primary key (id, valid_from)) partition by range (valid_from);
			create table early partition of t for values from (minvalue) to ('1970-01-01 00:00:05Z'); create table late partition of t default`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, "select", debeziumHistory)
			if strings.Contains(c.sql, "without overlaps") && len(stacktest.Rows(t, f.Pool, `select 1 where current_setting('server_version_num')::int >= 180000`)) == 0 {
				t.Skip("it needs PostgreSQL 18")
			}
			f.exec(c.sql)
			for seed := range uint64(3) {
				r, model := rand.New(rand.NewPCG(seed, 5)), c.model
				model.versions = map[int][]modelVersion{}
				var all []sink.Record
				var wantBad []int64
				for n := range 50 {
					change := drawTimedChange(r, n)
					if all = append(all, change.keyed().record(n)); !model.apply(change) {
						wantBad = append(wantBad, int64(n))
					}
					all[n].Time = time.Now()
				}
				for _, size := range []int{1 + 3*int(seed), len(all)} {
					if got, bad := f.outcome(historyQuery, slices.Collect(slices.Chunk(all, size))); !slices.Equal(got, model.rows()) || !slices.Equal(bad, wantBad) {
						t.Fatalf("seed %d, batches of %d:\ngot  %q, bad %v\nwant %q, bad %v", seed, size, got, bad, model.rows(), wantBad)
					}
				}
			}
		})
	}
}
