package table

import (
	"errors"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/lockstep-sink/lockstep/internal/decode"
	"github.com/lockstep-sink/lockstep/internal/stack/stacktest"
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
			options.Unit = map[string]decode.Unit{"s": decode.Seconds, "ms": decode.Millis, "days": decode.Days}[value]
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

func TestValuesAreStoredAsMeantOrRefused(t *testing.T) {
	ctx, pool := t.Context(), stacktest.Pool(t, stacktest.Database(t))
	must(pool.Exec(ctx, `create type tone as enum ('warm', 'cold'); create domain whole as numeric(5)`))
	for line := range strings.Lines(string(must(os.ReadFile("testdata/values.txt")))) {
		if line[0] == '#' {
			continue
		}
		fields := strings.Split(strings.TrimSpace(line), " ; ")
		words := strings.Split(fields[0], ", ")
		options, value := parseOptions(words[1:]), must(new(decode.Decoder).JSON([]byte(fields[1])))
		err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			must(tx.Exec(ctx, "drop table if exists t; create table t(v "+words[0]+");"+oddSettings))
			shape := must(Describe(ctx, tx, must(ParseName("t"))))
			var rows Rows
			rows.Reset([]*Column{&shape.Columns[0]})
			if err := rows.Append([]*decode.Value{&value}, []*Converter{must(NewConverter(shape.Columns[0].Type, options))}); err != nil {
				return err
			}
			_, err := shape.Insert(ctx, tx, &rows, options.Zone)
			return err
		})
		if cause, refuse := strings.CutPrefix(fields[2], "!"); refuse {
			if _, ours := errors.AsType[*ValueError](err); !ours || !strings.Contains(err.Error(), cause) {
				t.Errorf("%sgot error %v", line, err)
			}
		} else if err != nil {
			t.Errorf("%sgot error %v", line, err)
		} else if got := stacktest.Rows(t, pool, "table t"); !slices.Equal(got, fields[2:]) {
			t.Errorf("%sgot %q", line, got)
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
	for line := range strings.Lines(string(must(os.ReadFile("testdata/values.txt")))) {
		f.Add([]byte(strings.Split(line, " ; ")[1]))
	}
	var converters []*Converter
	for _, t := range builtinTypes {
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

func TestANameIsReadAsInSQL(t *testing.T) {
	for text, want := range map[string]string{
		`Shop.Orders`: `"shop"."orders"`, `"My Data"."a.""b"`: `"My Data"."a.""b"`, `2031_É`: `"2031_É"`,
		``: ``, `a.b.c`: ``, `t; drop table t`: ``, `"open`: ``, strings.Repeat("x", 64): ``,
	} {
		if got, err := ParseName(text); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}
