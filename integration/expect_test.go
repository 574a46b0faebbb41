package integration

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// expect waits for the exit, and checks its status and standard output.
func (p *process) expect(status int, stdoutPattern string) {
	p.t.Helper()
	if got := p.Wait(); got != status || !regexp.MustCompile(stdoutPattern).MatchString(p.Stdout()) {
		p.t.Fatalf("exit status %d and output %q, want %d and %s", got, p.Stdout(), status, stdoutPattern)
	}
}

// expectRefusal is expect for a command that prints nothing but an error.
func (p *process) expectRefusal(status int, says string) {
	p.t.Helper()
	if p.expect(status, `^$`); !strings.Contains(p.Stderr(), says) {
		p.t.Errorf("%q does not say %q", p.Stderr(), says)
	}
}

var timedOut = regexp.MustCompile(`(?i)timeout|timed out|deadline exceeded`)

// expectGivenUp wants exit status 1, and a closing error that names the cause.
//
// The limit is on the clock, so on a busy machine the sink may give up before a
// server has answered. It must then say that, and the same command without a
// limit must log the cause.
func (p *process) expectGivenUp(cause string) {
	p.t.Helper()
	if status := p.Wait(); status != 1 {
		p.t.Fatalf("exit status %d, want 1", status)
	}
	log, closing, _ := strings.Cut(p.Stderr(), "gave up after")
	if strings.Contains(closing, cause) {
		return
	}
	neverHeard := strings.Contains(closing, "has not answered") && !strings.Contains(log, cause)
	if !neverHeard && !timedOut.MatchString(closing) {
		p.t.Fatalf("the closing error does not say %q", cause)
	}
	args := slices.Clone(p.cmd.Args[1:])
	args[slices.Index(args, "--give-up-after")+1] = "1h"
	startSink(p.t, args...).WaitForLog(strings.Trim(strconv.Quote(cause), `"`))
}

func stopCleanly(t *testing.T, members ...*process) {
	t.Helper()
	for _, p := range members {
		p.Signal(syscall.SIGTERM)
	}
	for _, p := range members {
		if code := p.Wait(); code != 0 {
			t.Errorf("exit status %d after SIGTERM, want 0", code)
		}
	}
}

// resultOf expects the exit status, and reads the one JSON object that was printed.
func resultOf[T any](p *process, status int) (result T) {
	p.t.Helper()
	p.expect(status, `^\{.*\}\n$`)
	if err := json.Unmarshal([]byte(p.Stdout()), &result); err != nil {
		p.t.Fatal(err)
	}
	return result
}

func wantNoPasswordOf(p *process, databaseURL string, others ...string) {
	p.t.Helper()
	u, err := url.Parse(databaseURL)
	if err != nil {
		p.t.Fatal(err)
	}
	password, _ := u.User.Password()
	p.wantNoSecret(append(others, password)...)
}

func (p *process) wantNoSecret(secrets ...string) {
	p.t.Helper()
	for _, secret := range secrets {
		if secret != "" && strings.Contains(p.Stdout()+p.Stderr(), secret) {
			p.t.Errorf("the output shows the secret %q", secret)
		}
	}
}
