package stack

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresOptions changes how PostgreSQL runs. The zero value suits tests.
type PostgresOptions struct {
	// Durable leaves fsync and full-page writes on, as in production. Without
	// it, commits survive a crash of the server but not of the machine.
	Durable bool
	// Settings are server parameters, which win over the stack's own.
	Settings map[string]string
	// Local runs the machine's own server, whichever kind is chosen.
	Local bool
	// Certs makes the server offer TLS. It implies Local.
	Certs *Certs
}

// Postgres is a throwaway PostgreSQL server: UTF8, the C locale, UTC, and SCRAM
// passwords for every role.
type Postgres struct {
	server
	password string
	options  PostgresOptions
}

func newPostgres(password string, options PostgresOptions) *Postgres {
	p := &Postgres{password: password, options: options}
	// SIGQUIT ends every backend with no checkpoint. SIGKILL would end only their
	// parent, and leak its shared memory.
	p.server = server{name: "PostgreSQL", answers: p.ping, clean: syscall.SIGINT, kill: syscall.SIGQUIT}
	p.local = options.Local || options.Certs != nil
	return p
}

// StartPostgres starts a server and waits until it answers. The context bounds
// only the start.
func StartPostgres(ctx context.Context, options PostgresOptions) (*Postgres, error) {
	p := newPostgres(rand.Text(), options)
	err := p.open(ctx, func(kind Kind) (runner, error) {
		if kind == Containers {
			return containerPostgres(ctx, p.port, p.password, options)
		}
		return localPostgres(p.port, p.password, options, nil)
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Addr returns the host and the port.
func (p *Postgres) Addr() string { return p.port.Addr() }

// URL returns the superuser's URL for the database "postgres".
func (p *Postgres) URL() string { return p.DatabaseURL("postgres") }

// DatabaseURL returns the superuser's URL for the named database.
func (p *Postgres) DatabaseURL(name string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword("postgres", p.password),
		Host:     p.port.Addr(),
		Path:     "/" + name,
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

func (p *Postgres) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, p.URL())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// postgresCommands returns the commands that create the data and run the
// server, in a working folder that holds the file "password".
func postgresCommands(bin, listen string, port *Port, options PostgresOptions) (initdb, serve []string) {
	settings := map[string]string{
		"listen_addresses":        listen,
		"port":                    strconv.Itoa(port.number),
		"unix_socket_directories": "",
		"max_connections":         "300",
		"timezone":                "UTC",
	}
	if !options.Durable {
		settings["fsync"] = "off"
		settings["full_page_writes"] = "off"
	}
	if options.Certs != nil {
		settings["ssl"] = "on"
		settings["ssl_cert_file"], settings["ssl_key_file"] = "../server.crt", "../server.key"
	}
	serve = []string{filepath.Join(bin, "postgres"), "-D", "data"}
	for _, setting := range assignments(settings, options.Settings) {
		serve = append(serve, "-c", setting)
	}
	return []string{
		filepath.Join(bin, "initdb"), "-D", "data", "--username=postgres", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync",
	}, serve
}

// CheapenLogins stores the superuser's password with one round of SCRAM's hash
// instead of 4,096, which a client otherwise computes for each connection. The
// JDBC driver refuses so few rounds.
func (p *Postgres) CheapenLogins(ctx context.Context) error {
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, p.password, salt, 1, sha256.Size)
	if err != nil {
		return err
	}
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	conn, err := pgx.Connect(ctx, p.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, fmt.Sprintf("ALTER ROLE postgres PASSWORD 'SCRAM-SHA-256$1:%s$%s:%s'", encode(salt), encode(stored[:]), encode(key("Server Key"))))
	return err
}
