package stacktest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

var sharedPostgres = sync.OnceValues(func() (*stack.Postgres, error) {
	server, err := stack.StartPostgres(context.Background(), stack.PostgresOptions{})
	if err != nil {
		return nil, err
	}
	atExit(server.Close)
	return server, server.CheapenLogins(context.Background())
})

// Database returns the superuser's URL for a new, empty UTF8 database on the
// shared server. It is dropped when the test ends. Roles are shared by all
// tests, and need a password to log in.
func Database(t testing.TB) string {
	t.Helper()
	Slow(t)
	server, err := sharedPostgres()
	check(t, err)
	name := fmt.Sprintf("test_%d", serial.Add(1))
	check(t, execute(server.URL(), "CREATE DATABASE "+name+" TEMPLATE template0"))
	t.Cleanup(func() { drop(t, server, name) })
	return server.DatabaseURL(name)
}

// drop outwaits the database's sessions, which the server gives only 5 seconds to end.
func drop(t testing.TB, server *stack.Postgres, name string) {
	t.Helper()
	const objectInUse = "55006"
	Eventually(t, "the sessions of database "+name+" end", func() bool {
		err := execute(server.URL(), "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == objectInUse {
			return false
		}
		check(t, err)
		return true
	})
}

func execute(url, statement string) error {
	ctx, cancel := bounded()
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}

// OwnPostgres starts a server that the test may stop, kill and start again. It
// is removed when the test ends.
func OwnPostgres(t testing.TB) *stack.Postgres {
	t.Helper()
	return ownPostgres(t, stack.PostgresOptions{})
}

// LocalPostgres is [OwnPostgres] for a test that needs the machine's own server:
// for TLS, a replica, a disk or SIGKILL.
func LocalPostgres(t testing.TB, options stack.PostgresOptions) *stack.Postgres {
	t.Helper()
	Slow(t)
	_, err := stack.PostgresBin()
	need(t, err)
	options.Local = true
	return ownPostgres(t, options)
}

func ownPostgres(t testing.TB, options stack.PostgresOptions) *stack.Postgres {
	t.Helper()
	Slow(t)
	server, err := stack.StartPostgres(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

// PgBouncer starts a pooler in transaction mode in front of the database at url,
// with that many server connections. It returns the URL that leads through it.
func PgBouncer(t testing.TB, url string, connections int) string {
	t.Helper()
	Slow(t)
	_, err := stack.PgBouncerBin()
	need(t, err)
	pooler, err := stack.StartPgBouncer(t.Context(), url, connections)
	check(t, err)
	t.Cleanup(func() { check(t, pooler.Close()) })
	return pooler.URL()
}

// Disk returns a small file system for a tablespace of a [LocalPostgres]. Call
// it first, so that it outlasts the server.
func Disk(t testing.TB, bytes int64) *stack.Disk {
	t.Helper()
	Slow(t)
	disk, err := stack.NewDisk(bytes)
	need(t, err)
	t.Cleanup(func() { check(t, disk.Close()) })
	return disk
}

// need skips the test if the machine lacks something, unless LOCKSTEP_STACK is set.
func need(t testing.TB, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("LOCKSTEP_STACK") == "" {
		t.Skip(missing)
	}
	check(t, missing)
}

// Pool returns a pool of up to 10 connections, which is closed when the test ends.
func Pool(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	check(t, err)
	config.MaxConns = 10
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	check(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// Rows runs one statement in a transaction of its own. It returns each row as
// PostgreSQL prints it in UTC, with " | " between columns and NULL as NULL.
func Rows(t testing.TB, pool *pgxpool.Pool, query string, args ...any) []string {
	t.Helper()
	ctx, cancel := bounded()
	defer cancel()
	var lines []string
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO, MDY'"); err != nil {
			return err
		}
		// No cached statement, which a test that alters a table would outdate.
		options := []any{pgx.QueryExecModeDescribeExec, pgx.QueryResultFormats{pgx.TextFormatCode}}
		rows, err := tx.Query(ctx, query, append(options, args...)...)
		if err != nil {
			return err
		}
		lines, err = pgx.AppendRows(lines, rows, printRow)
		return err
	})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return lines
}

func printRow(row pgx.CollectableRow) (string, error) {
	var columns []string
	for _, value := range row.RawValues() {
		if value == nil {
			value = []byte("NULL")
		}
		columns = append(columns, string(value))
	}
	return strings.Join(columns, " | "), nil
}
