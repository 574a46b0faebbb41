package write

import (
	"cmp"
	"context"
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
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// session is a session on a database that has a table t, with a writer for it.
type session struct {
	t      testing.TB
	conn   *pgx.Conn
	writer Writer
	target *shape.Target
	// refusesMerge has the writer act as on a table that takes no MERGE.
	refusesMerge bool
}

func newSession(t testing.TB) *session {
	t.Helper()
	config, err := pgx.ParseConfig(stacktest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return &session{t: t, conn: conn}
}

func newTarget(t testing.TB, sql string, rules shape.Rules) *session {
	t.Helper()
	g := newSession(t)
	g.run(sql)
	if err := g.use(rules); err != nil {
		t.Fatal(err)
	}
	return g
}

// run returns the rows of the last statement, with their columns joined by " | ".
func (g *session) run(sql string) (rows []string) {
	g.t.Helper()
	results, err := g.conn.PgConn().Exec(g.t.Context(), sql).ReadAll()
	if err != nil {
		g.t.Fatalf("%s: %v", sql, err)
	}
	for _, row := range results[len(results)-1].Rows {
		fields := make([]string, len(row))
		for i, field := range row {
			if fields[i] = string(field); field == nil {
				fields[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(fields, " | "))
	}
	return rows
}

func (g *session) wantRows(query string, want ...string) {
	g.t.Helper()
	if got := g.run(query); !slices.Equal(got, want) {
		g.t.Errorf("%s:\ngot  %q\nwant %q", query, got, want)
	}
}

func (g *session) inTx(f func(pgx.Tx) error) error { return pgx.BeginFunc(g.t.Context(), g.conn, f) }

func (g *session) use(rules shape.Rules) error {
	return g.inTx(func(tx pgx.Tx) error {
		table, err := catalog.Describe(g.t.Context(), tx, spec.Name("t"))
		if err != nil {
			return err
		}
		rules.Mode = cmp.Or(rules.Mode, spec.Insert)
		g.writer = must(New(Options{Mode: rules.Mode, Table: table.Name, Zone: time.UTC}))
		if w, ok := g.writer.(*merge); ok {
			w.refused.Store(g.refusesMerge)
		}
		g.target, err = shape.NewTarget(table, writable(table, rules.Mark), rules)
		return err
	})
}

func writable(table *shape.Table, except string) (columns []*shape.Column) {
	for i, c := range table.Columns {
		if !c.Generated && c.Name != except {
			columns = append(columns, &table.Columns[i])
		}
	}
	return columns
}

// rowsOf makes rows of JSON objects. One that begins with a minus is a delete.
func rowsOf(t testing.TB, columns []*shape.Column, objects []string) *shape.Rows {
	t.Helper()
	var rows shape.Rows
	rows.Reset(columns)
	converters := make([]*pgtext.Converter, len(columns))
	for i, c := range columns {
		converters[i], _ = pgtext.NewConverter(c.Type, pgtext.Options{Zone: time.UTC})
	}
	for _, object := range objects {
		text, deletes := strings.CutPrefix(object, "-")
		value, err := new(decode.Decoder).JSON([]byte(text))
		values := make([]*decode.Value, len(columns))
		for i, c := range columns {
			if field := value.At([]spec.Selector{{Name: c.Name, Index: -1}}); field.Kind != decode.Absent {
				values[i] = &field
			}
		}
		if err == nil {
			err = rows.Append(values, converters)
		}
		if err != nil {
			t.Fatalf("%s: %v", object, err)
		}
		if deletes {
			rows.MarkDelete()
		}
	}
	return &rows
}

func (g *session) tryWrite(objects ...string) (result Result, err error) {
	err = g.inTx(func(tx pgx.Tx) error {
		result, err = g.writer.Write(g.t.Context(), tx, g.target, rowsOf(g.t, g.target.Columns, objects))
		return err
	})
	return result, err
}

func (g *session) write(objects ...string) Result {
	g.t.Helper()
	result, err := g.tryWrite(objects...)
	if err != nil {
		g.t.Fatal(err)
	}
	return result
}

func TestMain(m *testing.M) { stacktest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
