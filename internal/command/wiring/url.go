package wiring

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	errURLForm = errors.New("must look like postgres://USER:xxxxx@HOST:5432/DATABASE, or host=HOST user=USER dbname=DATABASE")
	anyScheme  = regexp.MustCompile(`^[^\s=]*://`)
	// userWithPassword has no colon, but an escaped one, or a slip for one.
	userWithPassword = regexp.MustCompile(`(?i)^[^:]*(%3A|%20|[;,=\s])[^:]*$`)
)

// checkURLForm refuses the mistakes by which part of a password would be taken for
// a user, a host, a database or a setting, and so reach the log.
func checkURLForm(url string) error {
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
