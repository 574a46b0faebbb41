package table

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parseOptions(words []string) Options {
	options := Options{Zone: time.UTC}
	for _, word := range words {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "zone":
			options.Zone = must(time.LoadLocation(value))
		case "unit":
			options.Unit = map[string]spec.Unit{"s": spec.Seconds, "ms": spec.Millis, "days": spec.Days}[value]
		case "encoding":
			options.Encoding = spec.Encoding(value)
		case "layout":
			options.Layout = must(ParseLayout(value))
		case "replace":
			options.ReplaceInvalidText = true
		}
	}
	return options
}

// oddSettings would change the meaning of some values, were they to apply.
const oddSettings = `set local timezone = 'Asia/Kolkata'; set local datestyle = 'SQL, DMY';
	set local intervalstyle = sql_standard; set local array_nulls = off; set local standard_conforming_strings = off`

const ownTypes = `create type tone as enum ('warm', 'cold'); create domain whole as numeric(5);
	create type line_item as (sku text, gone int, qty whole, seen_at timestamptz); alter type line_item drop attribute gone;
	create type basket as (items line_item[], café jsonb); create type pair as (n int, s text);
	create domain checked_item as line_item check ((value).qty > 0); create type shift as range (subtype = time)`

func TestValuesAreStoredAsMeantOrRefused(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	g.run(ownTypes)
	g.checkValues("values", "table t")
}

func TestValuesOfExtensionsAreStoredAsMeantOrRefused(t *testing.T) {
	t.Parallel()
	for _, extension := range []string{"citext", "hstore", "vector", "postgis"} {
		t.Run(extension, func(t *testing.T) {
			g, query := newSession(t), "table t"
			if len(g.run("select 1 from pg_available_extensions where name = '"+extension+"'")) == 0 {
				t.Skipf("the server lacks the extension %s", extension)
			}
			if g.run("create extension " + extension); extension == "postgis" {
				g.run(`create function shown(geometry) returns text return st_asewkt($1);
					create function shown(geography) returns text return st_asewkt($1);
					create function shown(geometry[]) returns text return array(select st_asewkt(unnest($1)))::text`)
				query = "select shown(v) from t"
			}
			g.checkValues(extension, query)
		})
	}
}

// checkValues stores each line of a file in testdata.
func (g *target) checkValues(file, query string) {
	t, ctx, declared := g.t, g.t.Context(), ""
	g.run("set timezone = 'UTC'; set lc_monetary = 'C'; set synchronous_commit = off")
	var shape *Shape
	for line := range strings.Lines(string(must(os.ReadFile("testdata/" + file + ".txt")))) {
		if line[0] == '#' {
			continue
		}
		fields := strings.Split(strings.TrimSpace(line), " ; ")
		words := strings.Split(fields[0], ", ")
		options, value := parseOptions(words[1:]), must(new(decode.Decoder).JSON([]byte(fields[1])))
		if declared != words[0] {
			declared, shape = words[0], nil
			g.run("drop table if exists t; create table t(v " + declared + ")")
		}
		err := g.inTx(func(tx pgx.Tx) error {
			if g.run("delete from t;" + oddSettings); shape == nil {
				shape = must(Describe(ctx, tx, must(spec.ParseName("t"))))
			}
			var rows Rows
			rows.Reset([]*Column{&shape.Columns[0]})
			if err := rows.Append([]*decode.Value{&value}, []*Converter{must(NewConverter(shape.Columns[0].Type, options))}); err != nil {
				return err
			}
			_, err := shape.Insert(ctx, tx, &rows, options.Zone)
			return err
		})
		if want := fields[2]; want[0] == '!' || want[0] == '?' {
			if _, ours := errors.AsType[*ValueError](err); err == nil || ours != (want[0] == '!') || !strings.Contains(err.Error(), want[1:]) {
				t.Errorf("%sgot error %v", line, err)
			}
		} else if err != nil {
			t.Errorf("%sgot error %v", line, err)
		} else if got := g.run(query); !slices.Equal(got, fields[2:]) {
			t.Errorf("%sgot %q", line, got)
		}
	}
}

func TestMoneyIsSpelledAsTheServersLocaleReadsIt(t *testing.T) {
	for _, c := range []struct{ sample, amount, want string }{
		{"1,25 €", "-1234.5", "(1234,50000000000)"},
		{"￥1", "1200", "1200"},
		{"￥1", "12.5", ""},
		{"1,25 €", "$5", ""},
	} {
		if got, err := currencyOf(c.sample).append(nil, []byte(c.amount)); string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestAChangeDeepInsideATypeChangesTheVersion(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	g.run(ownTypes + "; create domain baskets as basket[]; create table t(v baskets, w tone[])")
	version := func() (v Version) {
		if err := g.inTx(func(tx pgx.Tx) (err error) { v, err = Lock(t.Context(), tx, spec.Name("t"), nil); return err }); err != nil {
			t.Fatal(err)
		}
		return v
	}
	for change, matters := range map[string]bool{
		"alter type line_item add attribute extra int":      true,
		"alter type line_item rename attribute sku to code": true,
		"alter type line_item drop attribute seen_at":       true,
		"alter type tone add value ''":                      true,
		"alter type pair add attribute extra int":           false,
	} {
		before := version()
		if g.run(change); (version() != before) != matters {
			t.Errorf("%s: the version changed: %v", change, !matters)
		}
	}
}

func TestPlainValuesAreConvertedWithoutAllocating(t *testing.T) {
	for family, text := range map[family]string{
		familyText: `"Zo\u00eb"`, familyInteger: "17", familyNumeric: "1.5", familyBool: "true", familyJSON: `{"a":1}`,
		familyTimestampTZ: `"2031-03-09T06:05:06+02:00"`, familyTimestamp: "1930795506000", familyDate: `"2031-03-09"`,
	} {
		value := must(new(decode.Decoder).JSON([]byte(text)))
		c, dst := must(NewConverter(&Type{family: family, bits: 64}, parseOptions(nil))), make([]byte, 0, 64)
		if n := testing.AllocsPerRun(100, func() { must(c.append(dst, &value)) }); n > 0 {
			t.Errorf("%s takes %v allocations", text, n)
		}
	}
}

func TestATimeAtAChangeOfClocksIsPostgreSQLs(t *testing.T) {
	pool := stacktest.Pool(t, stacktest.Database(t))
	for zone, days := range map[string][]string{
		"America/Denver": {"2021-03-14", "2021-11-07"}, "Europe/Paris": {"2021-03-28", "2021-10-31"},
		"Australia/Lord_Howe": {"2021-04-04", "2021-10-03"},
	} {
		for _, day := range days {
			for _, row := range stacktest.Rows(t, pool, `select w, extract(epoch from w at time zone $2)::bigint
				from generate_series($1::timestamp - interval '1h', $1::timestamp + interval '5h', '15m') w`, day, zone) {
				wall, want, _ := strings.Cut(row, " | ")
				var m moment
				if !parseISO([]byte(wall), &m) || fmt.Sprint(m.instant(must(time.LoadLocation(zone))).Unix()) != want {
					t.Errorf("%s in %s is not %s", wall, zone, want)
				}
			}
		}
	}
}

func TestAnIntegerIsExactOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,21}(\.[0-9]?0{0,3})?(e-?[0-9]{1,2})?`).Draw(t, "text")
		exact, _ := new(big.Rat).SetString(text)
		got, err := appendInteger(nil, []byte(text), 64)
		if fits := exact.IsInt() && exact.Num().IsInt64(); fits != (err == nil) {
			t.Fatalf("got %q, %v", got, err)
		}
		if n, _ := new(big.Int).SetString(string(got), 10); err == nil && n.Cmp(exact.Num()) != 0 {
			t.Fatalf("got %q", got)
		}
	})
}

// FuzzConvert checks that no text can panic a converter or break out of its cell.
func FuzzConvert(f *testing.F) {
	for _, file := range []string{"values", "hstore", "vector", "postgis"} {
		for line := range strings.Lines(string(must(os.ReadFile("testdata/" + file + ".txt")))) {
			f.Add([]byte(strings.Split(line, " ; ")[1]))
		}
	}
	dates := Type{family: familyRange, element: &Type{family: familyDate}}
	types := []Type{
		dates, {family: familyMultirange, element: &dates}, {family: familyMoney, currency: currencyOf("$1.25")},
		{family: familyComposite, fields: []attribute{newAttribute("sku", &Type{family: familyText}), newAttribute("qty", &dates)}},
	}
	var converters []*Converter
	for _, t := range slices.Concat(types, slices.Collect(maps.Values(builtinTypes)), slices.Collect(maps.Values(namedTypes))) {
		for _, options := range [][]string{nil, {"unit=ms"}, {"unit=days", "zone=Europe/Paris"}, {"layout=%j%y %b %I%p %z"}} {
			for _, t := range []*Type{&t, {family: familyArray, element: &t, delimiter: ','}} {
				if c, err := NewConverter(t, parseOptions(options)); err == nil {
					converters = append(converters, c)
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value := must(new(decode.Decoder).JSONOrText(data))
		var rows Rows
		for i := range converters {
			rows.Reset([]*Column{{}})
			if rows.Append([]*decode.Value{&value}, converters[i:i+1]) != nil {
				continue
			}
			if cell := string(rows.cell(0, 0)); strings.IndexAny(cell, "\t\n\r\x00") != len(cell)-1 {
				t.Fatalf("family %d gave %q", converters[i].family, cell)
			}
		}
	})
}
