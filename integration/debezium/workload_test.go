package debezium

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
)

// keys bounds the ids, so that each is used, freed and used again.
const keys = 300

const (
	word   = "substr(md5(random()::text), 1, (random() * 12)::int)"
	filler = "repeat(md5(random()::text), 80)"
	moment = "timestamp '1900-01-01' + random() * interval '73000 days'"
)

// column gives a column's random values in SQL.
type column struct{ name, value string }

var smallColumns = []column{
	{"small", "(random() * 65534 - 32767)::smallint"},
	{"big", "('x' || md5(random()::text))::bit(64)::bigint"},
	{"price", "((random() - 0.5) * 1e9)::numeric"},
	{"amount", "trim_scale((random() - 0.5)::numeric * random()::numeric * 1e12)"},
	{"single", "(random() - 0.5) * 10 ^ (random() * 40 - 20)"},
	{"double", "(random() - 0.5) * 10 ^ (random() * 400 - 200)"},
	{"flag", "random() < 0.5"},
	{"note", word + ` || E'\t"\\ é🙂\n' || ` + word},
	{"code", word},
	{"padded", "left(" + word + ", 5)"},
	{"uid", "md5(random()::text)::uuid"},
	{"doc", "json_build_object('z', random(), 'a', array[" + word + "])"},
	{"docb", "(array[jsonb_build_object('n', random()), to_jsonb(" + word + "), 'null', '[1.10]'])[1 + floor(random() * 4)]"},
	{"raw", "substr(decode(md5(random()::text), 'hex'), 1, (random() * 16)::int)"},
	{"day", "(" + moment + ")::date"},
	{"clock", "(" + moment + ")::time"},
	{"at3", moment},
	{"at6", moment},
	{"atz", "(" + moment + ") at time zone 'UTC'"},
	{"span", "make_interval(months => (random() * 60 - 30)::int, days => (random() * 80 - 40)::int, secs => random() * 2e5 - 1e5)"},
	{"mood", "(enum_range(null::mood))[1 + floor(random() * 3)]"},
	{"ints", "(array[(random() * 1e9)::int, null, -1])[1:(random() * 3)::int]"},
	{"words", "(array[" + word + `, 'a,"b"', null, 'NULL'])[1:(random() * 4)::int]`},
	{"prices", "array[(random() * 1e5)::numeric, (-random())::numeric]"},
	{"addr", "set_masklen((array[inet '10.0.0.0', '2001:db8::'])[1 + floor(random() * 2)] + (random() * 1e6)::int, (24 + random() * 8)::int)"},
	{"bits", "(random() * 2047)::int::bit(11)"},
	{"during", "int4range((random() * 10)::int, (10 + random() * 10)::int)"},
}

// largeColumns get values that PostgreSQL stores out of line.
var largeColumns = []column{
	{"large", filler},
	{"large_doc", "jsonb_build_object('text', " + filler + ")"},
	{"large_raw", "convert_to(" + filler + ", 'UTF8')"},
	{"large_ints", "array_fill((random() * 9)::int, '{600}')"},
	{"large_words", "array[" + filler + ", 'end']"},
}

// workload makes seeded random changes to default_identity and full_identity.
type workload struct {
	conn   *pgxpool.Conn // PostgreSQL's seed holds for one session.
	random *rand.Rand
	taken  map[string]*[keys]bool
	done   map[string]int
}

func newWorkload(t *testing.T, r *rig) *workload {
	w := &workload{
		conn:   must(r.pool.Acquire(t.Context())),
		random: rand.New(rand.NewPCG(*seed, 0)),
		taken:  map[string]*[keys]bool{"default_identity": {}, "full_identity": {}},
		done:   map[string]int{},
	}
	t.Cleanup(w.conn.Release)
	must(w.conn.Exec(t.Context(), "select setseed($1)", w.random.Float64()))
	return w
}

// run makes n changes, in transactions of one to ten.
func (w *workload) run(t *testing.T, n int) {
	t.Helper()
	for n > 0 {
		statements := make([]string, min(n, 1+w.random.IntN(10)))
		for i := range statements {
			statements[i] = w.change()
		}
		_, err := w.conn.Exec(t.Context(), strings.Join(statements, ";"))
		check(t, err)
		n -= len(statements)
	}
}

func (w *workload) change() string {
	table := []string{"default_identity", "full_identity"}[w.random.IntN(2)]
	taken, id, other := w.taken[table], w.random.IntN(keys), w.random.IntN(keys)
	switch dice := w.random.IntN(10); {
	case !taken[id]:
		taken[id] = true
		w.done["inserts"]++
		names, values := w.assign(1, 1)
		return fmt.Sprintf("insert into %s (id%s) values (%d%s)", table, names, id, values)
	case dice < 2:
		taken[id] = false
		w.done["deletes"]++
		return fmt.Sprintf("delete from %s where id = %d", table, id)
	case dice < 6 && !taken[other]:
		taken[id], taken[other] = false, true
		w.done["key changes"]++
		// Under the default identity, no event of a key change holds a large value
		// that it left alone. The table "moved" shows what comes of that.
		large := 0.1
		if table == "default_identity" {
			large = 1
		}
		names, values := w.assign(0.2, large)
		return fmt.Sprintf("update %s set (id%s) = row(%d%s) where id = %d", table, names, other, values, id)
	default:
		w.done["updates"]++
		names, values := w.assign(0.2, 0.1)
		return fmt.Sprintf("update %s set (id%s) = row(id%s) where id = %d", table, names, values, id)
	}
}

// assign picks each small and each large column with the given chance, and
// returns their names and values, each after a comma.
func (w *workload) assign(small, large float64) (names, values string) {
	pick := func(columns []column, chance float64) {
		for _, c := range columns {
			if w.random.Float64() >= chance {
				continue
			}
			if w.random.IntN(10) == 0 {
				c.value = "null"
			}
			names, values = names+", "+c.name, values+", "+c.value
		}
	}
	pick(smallColumns, small)
	pick(largeColumns, large)
	return names, values
}
