package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/defaults"
)

const (
	// spareConnections are for claims and checks while every writer is busy.
	spareConnections = 2
	connectTimeout   = 5 * time.Second
)

func readPostgres(s *section, c *Config) {
	url := s.get("url").required()
	passwordFile := readPasswordFile(s.get("password_file"))
	password, _ := s.get("password").text()
	refuse(s.get("password"), password != "" && passwordFile != "", "cannot stand beside password_file")
	c.Sink.Settings = s.get("settings").textMap(checkSetting)
	c.Sink.SkipMigrations = !s.get("migrate").boolean(true)
	c.Sink.Writers = s.get("writers").integer(1, 256)
	if text := url.name(); text != "" {
		var err error
		if c.Pool, err = poolConfig(text, cmp.Or(c.Sink.Writers, defaults.Writers)); err != nil {
			url.fail("%v", err)
		} else if passwordFile != "" {
			c.Pool.BeforeConnect = passwordFile.beforeConnect
		} else if password != "" {
			c.Pool.ConnConfig.Password = password
		}
	}
}

var settingName = regexp.MustCompile(`^[\pL_][\pL\pN_$.]*$`)

func checkSetting(name, _ string) error {
	switch {
	case !settingName.MatchString(name):
		return errors.New("is not the name of a PostgreSQL setting")
	case strings.EqualFold(name, "application_name"):
		return errors.New("is refused: members find each other's transactions by it")
	}
	return nil
}

// poolConfig parses a connection string, and sets what it leaves open.
func poolConfig(url string, writers int) (*pgxpool.Config, error) {
	if err := checkURL(url); err != nil {
		return nil, err
	}
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, withoutURL(err)
	}
	conn := pool.ConnConfig
	for name := range conn.RuntimeParams {
		if !settingName.MatchString(name) {
			return nil, errURLForm
		}
		if strings.EqualFold(name, "client_encoding") {
			delete(conn.RuntimeParams, name)
		}
	}
	// Records are UTF-8, whatever the database's or the role's default is.
	conn.RuntimeParams["client_encoding"] = "UTF8"

	says := func(key, variable string) bool {
		return os.Getenv(variable) != "" || regexp.MustCompile(`(^|[?&\s])`+key+`\s*=`).MatchString(url)
	}
	if !says("default_query_exec_mode", "") {
		// PgBouncer before 1.21 loses prepared statements between transactions.
		conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	if conn.ConnectTimeout == 0 && !says("connect_timeout", "PGCONNECT_TIMEOUT") {
		conn.ConnectTimeout = connectTimeout
	}
	// One host has a fallback too, when sslmode allows two ways to reach it.
	severalHosts := slices.ContainsFunc(conn.Fallbacks, func(f *pgconn.FallbackConfig) bool {
		return f.Host != conn.Host || f.Port != conn.Port
	})
	if severalHosts && conn.ValidateConnect == nil && !says("target_session_attrs", "PGTARGETSESSIONATTRS") {
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	pool.MaxConns = max(pool.MaxConns, int32(writers+spareConnections))
	return pool, nil
}

var (
	errURLForm = errors.New("must look like postgres://USER:xxxxx@HOST:5432/DATABASE, or host=HOST user=USER dbname=DATABASE")
	anyScheme  = regexp.MustCompile(`^[^\s=]*://`)
	// userWithPassword has no colon, but an escaped one, or a slip for one.
	userWithPassword = regexp.MustCompile(`(?i)^[^:]*(%3A|%20|[;,=\s])[^:]*$`)
)

// checkURL refuses the mistakes by which part of a password would be taken for
// a user, a host, a database or a setting, and so reach the log.
func checkURL(url string) error {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		if anyScheme.MatchString(url) {
			return errURLForm
		}
		return nil
	}
	if i := strings.IndexAny(rest, "@/"); i >= 0 && rest[i] == '@' {
		if userWithPassword.MatchString(rest[:i]) {
			return errors.New("seems to have the password in its user: put a plain : between them. If the role has such a name, give it as ?user=NAME")
		}
		rest = rest[i+1:]
	}
	if address, _, _ := strings.Cut(rest, "?"); strings.Contains(address, "@") {
		return errors.New("has an @ after its host begins: in a user or password, write @ as %40, / as %2F and % as %25")
	}
	return nil
}

// withoutURL keeps pgx's reason and drops its quotations of the connection
// string, whose password it cannot find when the string is malformed.
func withoutURL(err error) error {
	parsing, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return errURLForm
	}
	bare := *parsing
	bare.ConnString = ""
	reason, ok := strings.CutPrefix(bare.Error(), "cannot parse ``: ")
	switch {
	case !ok, strings.HasPrefix(reason, "failed to parse as keyword/value"):
		return errURLForm
	case strings.HasPrefix(reason, "failed to parse as URL"):
		return fmt.Errorf("%w; in a password, write %% as %%25 and a space as %%20", errURLForm)
	}
	return errors.New(reason)
}
