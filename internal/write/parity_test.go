package write

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// sample is one value as a producer marshals it and as pgx takes it.
type sample struct{ record, parameter any }

func same(v any) sample { return sample{v, v} }

type sampler struct{ *rand.Rand }

func (s sampler) text() string {
	pieces := []string{"a", " ", "\t", "\n", "\r", `\`, `"`, "'", ",", "{", "}", "(", ")", "NULL", `\N`, `\.`, "=>", "é", "e\u0301", "雪", "🌲", "\x01"}
	var text strings.Builder
	for range s.IntN(6) {
		text.WriteString(pieces[s.IntN(len(pieces))])
	}
	return text.String()
}

func (s sampler) texts() []*string {
	texts := make([]*string, s.IntN(4))
	for i := range texts {
		if s.IntN(4) > 0 {
			texts[i] = new(s.text())
		}
	}
	return texts
}

func (s sampler) bytes() []byte { return fmt.Appendf(nil, "\x00\xff%s", s.text()) }

func (s sampler) time() time.Time {
	return time.UnixMicro(s.Int64N(8e15) - 4e15).In(time.FixedZone("", (s.IntN(97)-48)*900))
}

// spelledTime is an instant in one of the spellings that lose nothing of it.
func (s sampler) spelledTime() sample {
	t := s.time()
	whole := t.Truncate(time.Second)
	epoch := time.UnixMilli(1e12 + s.Int64N(1e12))
	return []sample{
		same(t), same(t.UTC()), {t.String(), t}, {whole.Format(time.RFC1123Z), whole},
		{whole.Format("Mon Jan 02 2006 15:04:05 GMT-0700 (Some Time)"), whole}, {epoch.UnixMilli(), epoch}, {epoch.UnixNano(), epoch},
	}[s.IntN(7)]
}

func (s sampler) item() sample {
	sku, qty, at := s.text(), s.IntN(1000), s.spelledTime()
	return sample{map[string]any{"sku": sku, "Qty": qty, "seenAt": at.record}, pgtype.CompositeFields{sku, qty, at.parameter}}
}

// row returns a value for each type.
func (s sampler) row() map[string]sample {
	wall, until := s.time().UTC(), s.time().AddDate(300, 0, 0)
	span := time.Duration(s.Int64N(2e12)-1e12) >> s.IntN(40) * time.Microsecond
	number := fmt.Sprintf("%d%d.%de%d", s.Int64()-1<<62, s.Int64(), s.Int32(), s.IntN(20)-10)
	amount := fmt.Sprintf("%d.%03d", s.IntN(2e6)-1e6, s.IntN(1000))
	document := map[string]any{s.text(): []any{s.text(), s.Int64(), nil}}
	first, second := s.item(), s.item()
	pairs := pgtype.Hstore{s.text(): new(s.text()), s.text(): nil}
	x, y := s.NormFloat64(), s.NormFloat64()
	return map[string]sample{
		"int2": same(int16(s.Uint32())), "int4": same(int32(s.Uint32())), "int8": same(int64(s.Uint64())),
		"float4": same(float32(x)), "float8": same(math.Ldexp(y, s.IntN(2000)-1000)), "bool": same(s.IntN(2) == 0),
		"numeric": {json.Number(number), number}, "numeric(12,2)": same(amount), "money": {json.Number(amount), amount},
		"text": same(s.text()), "char(40)": same(s.text()), "citext": same(s.text()), "bytea": same(s.bytes()),
		"jsonb": same(document), "tone": same([]string{"warm", "cold"}[s.IntN(2)]), "whole": same(s.IntN(99999)),
		"varbit": same(fmt.Sprintf("%b", s.Uint32())), "uuid": same(fmt.Sprintf("%016x%016X", s.Uint64(), s.Uint64())),
		"inet":        same(netip.AddrFrom4([4]byte{192, 0, 2, byte(s.Uint32())})),
		"timestamptz": s.spelledTime(), "timestamp": {wall.Format("2006-01-02 15:04:05.999999"), wall},
		"date": {[]int{wall.Year(), int(wall.Month()), wall.Day()}, wall}, "time": same(wall.Format("15:04:05.999999")),
		"interval": {span.String(), span}, "point": {[]float64{x, y}, pgtype.Point{P: pgtype.Vec2{X: x, Y: y}, Valid: true}},
		"text[]": same(s.texts()), "bytea[]": same([][]byte{s.bytes(), nil}), "int8[]": same([][]int64{{s.Int64()}, {-s.Int64()}}),
		"hstore": same(pairs), "line_item": s.item(),
		"basket": {
			map[string]any{"items": []any{first.record, second.record}, "café": document},
			pgtype.CompositeFields{[]any{first.parameter, second.parameter}, document},
		},
		"tstzrange": {
			fmt.Sprintf("[%s,%q)", wall.Format(time.RFC3339Nano), until),
			pgtype.Range[time.Time]{Lower: wall, Upper: until, LowerType: pgtype.Inclusive, UpperType: pgtype.Exclusive, Valid: true},
		},
	}
}

func TestAValueIsStoredAsAParameterisedInsertStoresIt(t *testing.T) {
	t.Parallel()
	ctx, g, random := t.Context(), newSession(t), sampler{rand.New(rand.NewPCG(5, 2031))}
	types := slices.Sorted(maps.Keys(random.row()))
	definition, placeholders := "id int primary key", "$1"
	for i, name := range types {
		definition += ", " + spec.QuoteName(name) + " " + name
		placeholders += fmt.Sprintf(", $%d", i+2)
	}
	g.run(ownTypes + "; create extension hstore; create extension citext; set lc_monetary = 'C';" +
		"create table t(" + definition + "); create table plain(like t)")
	for _, name := range []string{"whole", "line_item", "_line_item", "basket"} {
		g.conn.TypeMap().RegisterType(must(g.conn.LoadType(ctx, name)))
	}

	var records []string
	for id := range 100 {
		row, record, arguments := random.row(), map[string]any{"id": id}, []any{pgx.QueryExecModeCacheStatement, id}
		for _, name := range types {
			if random.IntN(10) == 0 {
				row[name] = sample{}
			}
			record[name], arguments = row[name].record, append(arguments, row[name].parameter)
		}
		records = append(records, string(must(json.Marshal(record))))
		must(g.conn.Exec(ctx, "insert into plain values ("+placeholders+")", arguments...))
	}

	compare := func(path string) {
		for _, name := range types {
			for _, row := range g.run(fmt.Sprintf(`select t.%[1]s, plain.%[1]s from t full join plain using (id)
				where t.%[1]s::text is distinct from plain.%[1]s::text limit 3`, spec.QuoteName(name))) {
				t.Errorf("%s, %s: stored | wanted: %q", path, name, row)
			}
		}
		g.run("delete from t")
	}
	if err := g.inTx(func(tx pgx.Tx) error {
		table := must(catalog.Describe(ctx, tx, spec.Name("t")))
		_, err := copyInto(ctx, tx, table, rowsOf(t, writable(table, ""), records), time.UTC)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	compare("COPY")
	if err := g.use(shape.Rules{Mode: spec.Upsert}); err != nil {
		t.Fatal(err)
	}
	g.write(records...)
	compare("the stage")
}
