package config

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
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
		"postgres://a,b/d":                          {252, exec, 5 * time.Second, true},
		"host=a,a port=1,2 connect_timeout = 9":     {252, exec, 9 * time.Second, true},
		"postgres://a,b/d?target_session_attrs=any": {252, exec, 5 * time.Second, false},
	} {
		t.Run(url, func(t *testing.T) {
			pool, err := poolConfig(url, writers)
			if err != nil {
				t.Fatal(err)
			}
			conn := pool.ConnConfig
			equal(t, facts{pool.MaxConns, conn.DefaultQueryExecMode, conn.ConnectTimeout, conn.ValidateConnect != nil}, want)
			equal(t, conn.RuntimeParams["client_encoding"], "UTF8")
		})
	}
}
