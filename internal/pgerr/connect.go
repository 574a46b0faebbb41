package pgerr

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// CauseFirst returns err with a text in which a failure to connect opens with its
// cause. The driver lists each of its attempts, and under sslmode=prefer the first
// says only that the server has no TLS. Any other error is returned as it is.
func CauseFirst(err error) error {
	failure, ok := errors.AsType[*pgconn.ConnectError](err)
	if !ok {
		return err
	}
	const indent = "\n\t"
	head, list, several := strings.Cut(failure.Error(), indent)
	if !several {
		return err
	}
	text := head + " " + strings.Join(telling(strings.Split(list, indent)), "; ")
	return retold{err, strings.ReplaceAll(err.Error(), failure.Error(), text)}
}

// telling takes attempts in the form "ADDRESS (HOST): WHY". It leaves out repeats,
// and a refusal of TLS where the address was tried without it too. Addresses that
// took no connection come last: one of localhost's two often does not.
func telling(attempts []string) []string {
	var answered, unreached []string
	for _, attempt := range attempts {
		address, noTLS := strings.CutSuffix(attempt, "tls error: server refused TLS connection")
		triedWithout := func(other string) bool { return other != attempt && strings.HasPrefix(other, address) }
		switch {
		case noTLS && slices.ContainsFunc(attempts, triedWithout):
		case slices.Contains(answered, attempt), slices.Contains(unreached, attempt):
		case strings.Contains(attempt, "): dial error: "):
			unreached = append(unreached, attempt)
		default:
			answered = append(answered, attempt)
		}
	}
	return append(answered, unreached...)
}

// retold is an error with another text.
type retold struct {
	cause error
	text  string
}

func (r retold) Error() string { return r.text }
func (r retold) Unwrap() error { return r.cause }
