package wiring

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/config"
)

func TestThePoolHasDefaultsThatTheURLCanChange(t *testing.T) {
	t.Setenv("PGCONNECT_TIMEOUT", "")
	t.Setenv("PGTARGETSESSIONATTRS", "")
	type facts struct {
		conns        int32
		mode         pgx.QueryExecMode
		timeout      time.Duration
		seeksPrimary bool
	}
	const writers, exec = 250, pgx.QueryExecModeExec
	for url, want := range map[string]facts{
		"postgres://u:p%40ss@h/d?application_name=a@b":           {252, exec, 5 * time.Second, false},
		"postgres://h/d?pool_max_conns=1&client_encoding=LATIN1": {252, exec, 5 * time.Second, false},
		"postgres://h/d?pool_max_conns=300&connect_timeout=0":    {300, exec, 0, false},
		"postgres://h/d?default_query_exec_mode=cache_statement": {252, pgx.QueryExecModeCacheStatement, 5 * time.Second, false},
		"postgres://a%3Ab:c;d@h/d":                               {252, exec, 5 * time.Second, false},
		"postgres://h/d?user=a:b":                                {252, exec, 5 * time.Second, false},
		"postgres://a,b/d":                                       {252, exec, 5 * time.Second, true},
		"host=a,a port=1,2 connect_timeout = 9":                  {252, exec, 9 * time.Second, true},
		"postgres://a,b/d?target_session_attrs=any":              {252, exec, 5 * time.Second, false},
	} {
		t.Run(url, func(t *testing.T) {
			pool := mustPool(t, config.Postgres{URL: url, Writers: writers})
			conn := pool.ConnConfig
			equal(t, facts{pool.MaxConns, conn.DefaultQueryExecMode, conn.ConnectTimeout, conn.ValidateConnect != nil}, want)
			equal(t, conn.RuntimeParams["client_encoding"], "UTF8")
		})
	}
}

func TestThePasswordFileIsReadForEachConnection(t *testing.T) {
	path := file(t, "postgres: {url: 'postgres://u:other@h/d', password_file: secret}\nkafka: {brokers: b}")
	t.Chdir(t.TempDir()) // the path starts at the config's folder
	write := func(text string) {
		if err := os.WriteFile(filepath.Join(filepath.Dir(path), "secret"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const refusal = ":1: postgres.password_file: must name a file that holds the password: "
	equal(t, problems(t, path), path+refusal+"no such file or directory")
	write("\n")
	equal(t, problems(t, path), path+refusal+"the file is empty")

	write("first")
	pool := mustPool(t, mustLoad(t, path).Postgres)
	for text, want := range map[string]string{"a": "a", "b\n": "b", "\uFEFF c d \r\n": " c d "} {
		write(text)
		conn := pool.ConnConfig.Copy()
		if err := pool.BeforeConnect(t.Context(), conn); err != nil {
			t.Fatal(err)
		}
		equal(t, conn.Password, want)
	}
}

func TestAPasswordOfItsOwnNeedsNoEscaping(t *testing.T) {
	const password = ` a@b/c%d'e"\ ${x} `
	t.Setenv("P", password)
	c := mustLoad(t, file(t, "postgres: {url: 'postgres://u:old@h/d', password: '${P}'}\nkafka: {brokers: b}"))
	equal(t, mustPool(t, c.Postgres).ConnConfig.Password, password)
	path := file(t, "postgres: {url: postgres://h/d, password: '${P}', password_file: c.yaml}\nkafka: {brokers: b}")
	equal(t, problems(t, path), path+":1: postgres.password: cannot stand beside password_file")
}
