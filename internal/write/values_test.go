package write

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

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
func (g *session) checkValues(file, query string) {
	t, ctx, declared := g.t, g.t.Context(), ""
	g.run("set timezone = 'UTC'; set lc_monetary = 'C'; set synchronous_commit = off")
	var table *shape.Table
	for line := range strings.Lines(string(must(os.ReadFile("../pgtext/testdata/" + file + ".txt")))) {
		if line[0] == '#' {
			continue
		}
		fields := strings.Split(strings.TrimSpace(line), " ; ")
		words := strings.Split(fields[0], ", ")
		options, value := parseOptions(words[1:]), must(new(decode.Decoder).JSON([]byte(fields[1])))
		if declared != words[0] {
			declared, table = words[0], nil
			g.run("drop table if exists t; create table t(v " + declared + ")")
		}
		err := g.inTx(func(tx pgx.Tx) error {
			if g.run("delete from t;" + oddSettings); table == nil {
				table = must(catalog.Describe(ctx, tx, must(spec.ParseName("t"))))
			}
			var rows shape.Rows
			rows.Reset([]*shape.Column{&table.Columns[0]})
			if err := rows.Append([]*decode.Value{&value}, []*pgtext.Converter{must(pgtext.NewConverter(table.Columns[0].Type, options))}); err != nil {
				return err
			}
			_, err := copyInto(ctx, tx, table, &rows, options.Zone)
			return err
		})
		if want := fields[2]; want[0] == '!' || want[0] == '?' {
			if _, ours := errors.AsType[*shape.ValueError](err); err == nil || ours != (want[0] == '!') || !strings.Contains(err.Error(), want[1:]) {
				t.Errorf("%sgot error %v", line, err)
			}
		} else if err != nil {
			t.Errorf("%sgot error %v", line, err)
		} else if got := g.run(query); !slices.Equal(got, fields[2:]) {
			t.Errorf("%sgot %q", line, got)
		}
	}
}

func parseOptions(words []string) pgtext.Options {
	options := pgtext.Options{Zone: time.UTC}
	for _, word := range words {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "zone":
			options.Zone = must(time.LoadLocation(value))
		case "unit":
			options.Unit = map[string]spec.Unit{"s": spec.Seconds, "ms": spec.Millis, "days": spec.Days}[value]
		case "encoding":
			options.Encoding = spec.Encoding(value)
		case "layout":
			options.Layout = must(pgtext.ParseLayout(value))
		case "replace":
			options.ReplaceInvalidText = true
		}
	}
	return options
}
