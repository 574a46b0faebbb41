package stack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// PgBouncer is a throwaway pooler in transaction mode. It is always the
// machine's own program.
type PgBouncer struct {
	server
	behind url.URL
}

// PgBouncerBin returns the path of the machine's pgbouncer.
func PgBouncerBin() (string, error) {
	for _, name := range []string{"pgbouncer", "/usr/sbin/pgbouncer"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("PgBouncer is not installed: install the package pgbouncer")
}

const pgbouncerConfig = `[databases]
* = host=%s port=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = %d
; No client keeps getting the same server connection, which would hide session state.
server_round_robin = 1
`

// StartPgBouncer starts a pooler for the server and the user in databaseURL,
// with at most that many server connections, and waits until it answers.
func StartPgBouncer(ctx context.Context, databaseURL string, connections int) (*PgBouncer, error) {
	behind, err := url.Parse(databaseURL)
	if err != nil {
		return nil, err
	}
	b := &PgBouncer{behind: *behind}
	b.server = server{name: "PgBouncer", answers: b.ping, clean: syscall.SIGINT, kill: syscall.SIGKILL, local: true}
	if err := b.open(ctx, func(Kind) (runner, error) { return b.create(connections) }); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *PgBouncer) create(connections int) (runner, error) {
	bin, err := PgBouncerBin()
	if err != nil {
		return nil, err
	}
	owner, err := postgresUser() // It refuses root too.
	if err != nil {
		return nil, err
	}
	password, _ := b.behind.User.Password()
	r, err := newLocalRunner("pgbouncer", owner, map[string]string{
		"pgbouncer.ini": fmt.Sprintf(pgbouncerConfig, b.behind.Hostname(), b.behind.Port(), b.port.number, connections),
		"users":         fmt.Sprintf("%q %q\n", b.behind.User.Username(), password),
	})
	if err != nil {
		return nil, err
	}
	r.serve = []string{bin, "pgbouncer.ini"}
	return r, nil
}

// URL returns the URL that was given, through the pooler.
func (b *PgBouncer) URL() string {
	u := b.behind
	u.Host = b.port.Addr()
	return u.String()
}

func (b *PgBouncer) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, b.URL())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}
