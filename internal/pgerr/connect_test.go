package pgerr

import (
	"slices"
	"testing"
)

func TestOnlyTheAttemptsThatTellWhyAreKept(t *testing.T) {
	t.Parallel()
	const (
		noTLS    = "127.0.0.1:5432 (localhost): tls error: server refused TLS connection"
		password = "127.0.0.1:5432 (localhost): failed SASL auth: FATAL: password authentication failed"
		badCert  = "127.0.0.1:5432 (localhost): failed to write startup message: tls: bad certificate"
		closed   = "[::1]:5432 (localhost): dial error: connection refused"
		second   = "127.0.0.1:5433 (localhost): failed SASL auth: FATAL: password authentication failed"
	)
	for name, c := range map[string]struct{ attempts, want []string }{
		"prefer":                  {[]string{noTLS, password}, []string{password}},
		"prefer, two addresses":   {[]string{closed, noTLS, closed, password}, []string{password, closed}},
		"prefer, TLS that fails":  {[]string{badCert, password}, []string{badCert, password}},
		"require, two addresses":  {[]string{closed, noTLS}, []string{noTLS, closed}},
		"require, the same twice": {[]string{noTLS, noTLS}, []string{noTLS}},
		"require, two servers":    {[]string{noTLS, second}, []string{noTLS, second}},
	} {
		if got := telling(c.attempts); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
