package wiring

import (
	"context"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/config"
)

func TestATokenIsReadInTheUsualSpellings(t *testing.T) {
	t.Parallel()
	now := time.Unix(2_000_000_000, 0)
	jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"x","exp":2000000060}`)) + ".sig"
	for output, want := range map[string]string{
		jwt + "\n":                       jwt,
		`{"access_token":"` + jwt + `"}`: jwt,
		`{"access_token":"` + jwt + `","expires_in":3600}`:                                jwt,
		`{"access_token":"t","id_token":"other","expires_in":60}`:                         "t",
		`{"access_token":"t","expires_in":"60","scope":["a"],"refresh_expires_in":1}`:     "t",
		`{"token":"t","expires_at":"2033-05-18T05:34:20+02:00"}`:                          "t",
		`{"token":"t","expiry":2000000060.0}`:                                             "t",
		`{"Token":"t","expiration_ms":2000000060000}`:                                     "t",
		`{"accessToken":"t","expiresOn":"2033-05-17 20:34:20.0","expires_on":2000000060}`: "t",
	} {
		token, expires, err := parseToken([]byte(output), now)
		if err != nil || token != want || !expires.Equal(now.Add(time.Minute)) {
			t.Errorf("%s: got %q, %v, %v", output, token, expires, err)
		}
	}
}

func TestATokenCommandsFailureIsNamedWithoutItsOutput(t *testing.T) {
	t.Parallel()
	shell := func(script string) tokenCommand { return tokenCommand{"sh", "-c", script} }
	for want, command := range map[string]tokenCommand{
		"exit status 7":        shell("echo hunter2; echo hunter2 >&2; exit 7"),
		"printed no token":     shell("true hunter2"),
		"printed no expiry":    shell("echo hunter2"),
		"not one valid object": shell(`echo '{"token": hunter2}'`),
		`no "token"`:           shell(`echo '{"password": "hunter2"}'`),
		"more than 256 KiB":    shell("yes hunter2"),
		"not on the PATH":      {"get-token --secret hunter2"},
		"no such file":         {filepath.Join(t.TempDir(), "hunter2")},
	} {
		_, _, err := command.run(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q and no secret", command, err, want)
		}
	}
}

func TestATokenCommandThatHangsEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, _, err := (tokenCommand{"sh", "-c", "sleep 3600; true"}).run(ctx); err == nil {
		t.Error("got no error")
	}
}

func TestATokenCommandMustFitTheProperties(t *testing.T) {
	t.Parallel()
	const oauth = "properties: {security.protocol: SASL_SSL, sasl.mechanism: OAUTHBEARER}"
	dir := t.TempDir()
	loadWith := func(keys string) (*config.Config, error) {
		file := filepath.Join(dir, "sink.yaml")
		text := "{group: g, postgres: {url: 'postgres://127.0.0.1/db'}, routes: [{topic: t}], kafka: {brokers: '127.0.0.1:1', " + keys + "}}"
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return load(file)
	}
	for keys, want := range map[string]string{
		"token_command: [x]":               "needs the Kafka properties",
		oauth:                              "is required by sasl.mechanism",
		oauth + ", token_command: []":      "is required by sasl.mechanism",
		oauth + ", token_command: get now": "must be a list",
		oauth + ", token_command: ['']":    "is empty",
	} {
		if _, err := loadWith(keys); err == nil || !strings.Contains(err.Error(), "kafka.token_command") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}

	if err := os.Symlink("/bin/sh", filepath.Join(dir, "sh")); err != nil {
		t.Fatal(err)
	}
	c, err := loadWith(oauth + `, token_command: [./sh, -c, 'echo "{\"token\": \"t\", \"expires_in\": 60}"']`)
	if err != nil {
		t.Fatal(err)
	}
	if token, _, err := SinkConfig(c).Token(t.Context()); token != "t" || err != nil {
		t.Errorf("a program beside the file: got %q, %v", token, err)
	}
}
