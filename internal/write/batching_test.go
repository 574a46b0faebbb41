package write

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// A change is a write of some columns, or a delete. Values are as in SQL and JSON.
type change struct {
	deletes bool
	fields  map[string]string
}

func (c change) json() string {
	fields := map[string]json.RawMessage{}
	for name, value := range c.fields {
		fields[name] = json.RawMessage(strings.ReplaceAll(value, "'", `"`))
	}
	text, _ := json.Marshal(fields)
	if c.deletes {
		return "-" + string(text)
	}
	return string(text)
}

// alone is what the design says of one change, in plain SQL that shares nothing
// with the writer's.
func (c change) alone(rules shape.Rules) string {
	where := " where k = " + c.fields["k"]
	if c.deletes && rules.Mark != "" {
		return "update t set gone = true" + where
	} else if c.deletes {
		return "delete from t" + where
	}
	names := slices.Sorted(maps.Keys(c.fields))
	var values []string
	for _, name := range names {
		values = append(values, c.fields[name])
	}
	insert := fmt.Sprintf("insert into t (%s) values (%s)", strings.Join(names, ", "), strings.Join(values, ", "))
	sets := []string{"k = k"}
	for _, name := range []string{"rev", "name", "n", "note"} {
		if value, ok := c.fields[name]; ok {
			sets = append(sets, name+" = "+value)
		} else if rules.Mode == spec.Replace {
			sets = append(sets, name+" = default")
		}
	}
	if rules.Mark != "" {
		sets = append(sets, "gone = false")
	}
	update := "update t set " + strings.Join(sets, ", ") + where
	if rules.Version != "" {
		update += " and (rev is null or rev <= " + c.fields["rev"] + ")"
	}
	switch rules.Mode {
	case spec.InsertIgnore:
		return insert + " on conflict (k) do nothing"
	case spec.Update:
		return update
	}
	return "if exists (select from t" + where + ") then " + update + "; else " + insert + "; end if"
}

// tables differ in what could tell one order of writes from another.
var batchingTables = map[string]struct {
	key, more string
	// spell returns one of the spellings of a key.
	spell func(r *rand.Rand, key int) string
	// hides says that a batch may satisfy a constraint which a write that is
	// overwritten would not, so that there may be fewer bad ones.
	hides bool
}{
	"plain":   {key: "int"},
	"numeric": {key: "numeric", spell: func(r *rand.Rand, k int) string { return fmt.Sprint(k, []string{"", ".0", ".00"}[r.IntN(3)]) }},
	"citext": {key: "citext", spell: func(r *rand.Rand, k int) string {
		return fmt.Sprintf("'%c%d'", "kK"[r.IntN(2)], k)
	}},
	"check":  {key: "int", more: "alter table t add check (n >= 0)", hides: true},
	"serial": {key: "int", more: "alter table t add id bigserial"},
	"trigger": {key: "int", more: `
		create function audit() returns trigger language plpgsql as $$ begin
			if new.n = 13 then raise 'unlucky'; end if;
			insert into other (entry) values (concat(tg_op, old, new));
			return coalesce(new, old);
		end $$;
		create trigger audit before insert or update or delete on t for each row execute function audit()`},
	"cascade": {key: "int", more: `
		insert into t (k, name) select generate_series(0, 5), 'old';
		alter table other add k int references t on delete cascade;
		insert into other (k) select generate_series(0, 5)`},
}

func TestAnyBatchingLeavesWhatOneWriteAtATimeDoes(t *testing.T) {
	t.Parallel()
	for name, table := range batchingTables {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newSession(t)
			g.run("create extension citext")
			for seed := range uint64(36) {
				r := rand.New(rand.NewPCG(seed, 5))
				rules := shape.Rules{Mode: []spec.Mode{spec.Upsert, spec.Upsert, spec.Replace, spec.Update, spec.Upsert, spec.InsertIgnore}[seed%6]}
				if rules.Mode != spec.InsertIgnore && r.IntN(3) == 0 {
					rules.Version = "rev"
				}
				if rules.Mode != spec.InsertIgnore && r.IntN(4) == 0 {
					rules.Mark = "gone"
				}
				g.refusesMerge = seed >= 24
				if name == "serial" && rules.Mode == spec.Replace { // which would draw a new id for each write
					continue
				}
				spell := table.spell
				if spell == nil {
					spell = func(_ *rand.Rand, k int) string { return fmt.Sprint(k) }
				}
				changes := randomChanges(r, rules, spell)
				setUp := fmt.Sprintf(`drop table if exists t, other cascade; drop function if exists audit;
					create table other (at serial, entry text);
					create table t (k %s primary key, rev int, name text not null, n int default 7, note varchar(4), gone bool not null default false);
					insert into t (k, rev, name) values (%s, 3, 'old'), (%s, null, 'old'); %s`, table.key, spell(r, 6), spell(r, 7), table.more)
				state := func() []string {
					order := map[bool]string{false: "k", true: "id"}[name == "serial"]
					return append(g.run("select k, rev, name, n, note, gone from t order by "+order), g.run("select to_jsonb(other) - 'at' from other order by at")...)
				}

				g.run(setUp)
				wantBad := g.oneAtATime(changes, rules)
				want := state()

				g.run(setUp)
				if err := g.use(rules); err != nil {
					t.Fatal(err)
				}
				var bad []int
				for from := 0; from < len(changes); {
					to := min(len(changes), from+1+r.IntN(len(changes)))
					bad, from = append(bad, g.halving(changes, from, to)...), to
				}
				if got := state(); !slices.Equal(got, want) {
					t.Fatalf("seed %d, %+v:\ngot  %q\nwant %q", seed, rules, got, want)
				}
				extra := slices.ContainsFunc(bad, func(i int) bool { return !slices.Contains(wantBad, i) })
				if extra || !table.hides && len(bad) != len(wantBad) {
					t.Fatalf("seed %d, %+v: the bad writes are %v, want %v", seed, rules, bad, wantBad)
				}
			}
		})
	}
}

func randomChanges(r *rand.Rand, rules shape.Rules, spell func(*rand.Rand, int) string) []change {
	// Rare failures leave long batches whole, which is where writes are merged.
	keys, failing, partial := 1+r.IntN(10), []int{25, 150, 1000}[r.IntN(3)], r.IntN(3)
	changes := make([]change, 200)
	for i := range changes {
		c := change{fields: map[string]string{"k": spell(r, 7-r.IntN(keys)+10*r.IntN(2))}}
		rarely := func(usual, bad string) string {
			return map[bool]string{false: usual, true: bad}[r.IntN(failing) == 0]
		}
		if c.deletes = rules.Mode.Traits().Deletes && r.IntN(10) == 0; !c.deletes {
			c.fields["rev"] = fmt.Sprint(i/8 + r.IntN(12))
			c.fields["name"] = rarely(fmt.Sprintf("'w%d'", i), "null")
			c.fields["n"] = rarely(rarely([]string{"null", fmt.Sprint(100 + i)}[min(1, r.IntN(5))], "-1"), "13")
			c.fields["note"] = rarely(fmt.Sprintf("'%d'", i), "'too long'")
			for _, name := range []string{"n", "note", rarely("", "name")} {
				if name == "name" || r.IntN(3) < partial {
					delete(c.fields, name)
				}
			}
		}
		changes[i] = c
	}
	return changes
}

// oneAtATime returns the indexes of the changes that fail.
func (g *session) oneAtATime(changes []change, rules shape.Rules) (bad []int) {
	for i, c := range changes {
		// A value that its type refuses is bad even in a write that has no effect.
		sql := "do $do$ begin " + c.alone(rules) + "; end $do$"
		if _, err := g.conn.Exec(g.t.Context(), sql); err != nil || c.fields["note"] == "'too long'" {
			g.checkRefusal(err)
			bad = append(bad, i)
		}
	}
	return bad
}

// halving writes changes[from:to] as the engine does, and returns the bad ones.
func (g *session) halving(changes []change, from, to int) []int {
	var objects []string
	for _, c := range changes[from:to] {
		objects = append(objects, c.json())
	}
	_, err := g.tryWrite(objects...)
	switch g.checkRefusal(err); {
	case err == nil:
		return nil
	case to-from == 1:
		return []int{from}
	}
	return append(g.halving(changes, from, (from+to)/2), g.halving(changes, (from+to)/2, to)...)
}

func (g *session) checkRefusal(err error) {
	g.t.Helper()
	if err != nil && !slices.Contains([]string{"22001", "23502", "23514", "P0001"}, pgerr.Code(err)) {
		g.t.Fatal(err)
	}
}

// PostgreSQL puts a short row in the gap that a long one has left on an earlier page.
func TestRowsOfManySizesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	var rows []string
	for i := range 1500 {
		rows = append(rows, fmt.Sprintf(`{"k":%d,"pad":"%0*d"}`, i, map[bool]int{true: 1700, false: 1}[i%400 < 30], 0))
	}
	g := newSession(t)
	for _, mode := range []spec.Mode{spec.InsertIgnore, spec.Upsert, spec.SQL, spec.Replace} {
		g.run("drop table if exists t; create table t (k int primary key, pad text, id serial)")
		g.refusesMerge = mode == spec.Replace
		if mode == spec.SQL {
			g.writer = must(New(Options{Mode: mode, Zone: time.UTC, SQL: "insert into t select * from batch",
				Columns: []shape.NewColumn{{Name: "k", Type: "int"}, {Name: "pad", Type: "text"}}}))
			g.target.Columns = g.target.Columns[:2]
		} else if err := g.use(shape.Rules{Mode: mode}); err != nil {
			t.Fatal(err)
		}
		for range 2 { // a stage that is new in its transaction has no gaps filled
			g.run("truncate t restart identity")
			g.write(rows...)
			if n := g.count("select count(*) from t where id <> k + 1"); n > 0 {
				t.Errorf("mode %s wrote %d rows out of order", mode, n)
			}
		}
	}
}
