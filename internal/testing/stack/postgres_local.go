package stack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

// postgresFolders are where installers put the server without adding it to the PATH.
var postgresFolders = []string{
	"/usr/lib/postgresql/[1-9][0-9]/bin",
	"/usr/pgsql-[1-9][0-9]/bin",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/opt/local/lib/postgresql[1-9][0-9]/bin",
	"/Applications/Postgres.app/Contents/Versions/latest/bin",
	"/Library/PostgreSQL/[1-9][0-9]/bin",
}

// PostgresBin returns the folder of the machine's initdb and postgres: the
// first on the PATH, or else the newest in the usual folders.
func PostgresBin() (string, error) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range postgresFolders {
		matches, _ := filepath.Glob(pattern) // Fails only on a malformed pattern.
		slices.Reverse(matches)
		folders = append(folders, matches...)
	}
	for _, folder := range folders {
		// Client-only packages can have initdb without the server.
		if filepath.IsAbs(folder) && executable(filepath.Join(folder, "initdb")) && executable(filepath.Join(folder, "postgres")) {
			// The rest of the installation is beside the file, not beside a link to it.
			server, err := filepath.EvalSymlinks(filepath.Join(folder, "postgres"))
			return filepath.Dir(server), err
		}
	}
	install := "apt-get install postgresql"
	if runtime.GOOS == "darwin" {
		install = "brew install postgresql@18"
	}
	return "", fmt.Errorf("PostgreSQL's server is not installed: run %q, or put initdb and postgres on the PATH", install)
}

func executable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

func checkPostgres() error {
	_, err := PostgresBin()
	return err
}

// localPostgres makes a new server, or a replica of primary if that is not nil.
func localPostgres(port *Port, password string, options PostgresOptions, primary *Postgres) (runner, error) {
	bin, err := PostgresBin()
	if err != nil {
		return nil, err
	}
	owner, err := postgresUser()
	if err != nil {
		return nil, err
	}
	files := map[string]string{"password": password}
	if certs := options.Certs; certs != nil {
		// Copies, since the server takes only a key of its own user's.
		cert, certErr := os.ReadFile(certs.ServerCert)
		key, keyErr := os.ReadFile(certs.ServerKey)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		files["server.crt"], files["server.key"] = string(cert), string(key)
	}
	r, err := newLocalRunner("postgres", owner, files)
	if err != nil {
		return nil, err
	}
	r.setUp, r.serve = postgresCommands(bin, "127.0.0.1", port, options)
	if primary != nil {
		r.setUp = []string{filepath.Join(bin, "pg_basebackup"), "-D", "data", "--dbname=" + primary.URL(),
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"}
	}
	// On macOS the server refuses to start without a valid locale. TZ spares
	// initdb its search through every zone.
	r.env = append(os.Environ(), "LC_ALL=C", "TZ=UTC")
	r.orphaned = syscall.SIGQUIT
	return r, nil
}

// postgresUser returns nil unless this process is root, as whom PostgreSQL refuses to run.
func postgresUser() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(u.Uid)
		gid, gidErr := strconv.Atoi(u.Gid)
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return nil, errors.New(`PostgreSQL does not run as root, and there is no user "postgres" or "nobody"`)
}
