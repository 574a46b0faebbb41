package stack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// mariaDBServer is where Debian's package puts it, which is not on every user's PATH.
const mariaDBServer = "/usr/sbin/mariadbd"

// MariaDB is a throwaway server with a binary log of rows. It is always the machine's own
// program. Its user root has no password.
type MariaDB struct{ server }

// CheckMariaDB says what to install if the machine cannot run MariaDB.
func CheckMariaDB() error {
	if !executable(mariaDBServer) {
		return errors.New("MariaDB is not installed: install the package mariadb-server")
	}
	return nil
}

// StartMariaDB starts a server, and waits until it answers.
func StartMariaDB(ctx context.Context) (*MariaDB, error) {
	m := &MariaDB{}
	answers := func(ctx context.Context) error {
		_, err := m.Run(ctx, "select 1")
		return err
	}
	m.server = server{name: "MariaDB", answers: answers, clean: syscall.SIGTERM, kill: syscall.SIGKILL, local: true}
	if err := m.open(ctx, m.create); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *MariaDB) create(Kind) (runner, error) {
	user, err := postgresUser() // MariaDB does not run as root either
	if err != nil {
		return nil, err
	}
	r, err := newLocalRunner("mariadb", user, nil)
	if err != nil {
		return nil, err
	}
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(r.dir.Path, "data"), "--innodb-log-file-size=8M"}
	r.setUp = slices.Concat([]string{"mariadb-install-db"}, common, []string{"--auth-root-authentication-method=normal", "--skip-test-db"})
	r.serve = slices.Concat([]string{mariaDBServer}, common, []string{
		"--bind-address=127.0.0.1", "--port=" + m.Port(), "--socket=socket", "--character-set-server=utf8mb4", "--default-time-zone=+00:00",
		"--server-id=1", "--log-bin=binlog", "--binlog-format=row", "--innodb-flush-log-at-trx-commit=0",
	})
	return r, nil
}

// Port returns the port, which is on 127.0.0.1.
func (m *MariaDB) Port() string { return strconv.Itoa(m.port.number) }

// Run runs statements in one session. It returns their rows, a line each, with tabs between the columns.
func (m *MariaDB) Run(ctx context.Context, sql string) (string, error) {
	client := exec.CommandContext(ctx, "mariadb", "--no-defaults", "--protocol=tcp", "--host=127.0.0.1", "--port="+m.Port(),
		"--user=root", "--default-character-set=utf8mb4", "--batch", "--raw", "--skip-column-names")
	var complaints bytes.Buffer
	client.Stdin, client.Stderr = strings.NewReader(sql), &complaints
	rows, err := client.Output()
	if err != nil {
		return "", fmt.Errorf("mariadb: %w: %s", err, tail(complaints.Bytes()))
	}
	return string(rows), nil
}
