package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReferencesExpandOnce(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a"), []byte(" ${A}\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("A", "a")
	t.Setenv("EMPTY", "")
	t.Setenv("REF", "${A}")
	for text, want := range map[string]string{
		"x${A}y${A}": "xaya", "$A $$ $ }": "$A $$ $ }", "$${A}": "${A}", "${REF}": "${A}", "${EMPTY}": "",
		"${A:-b}": "a", "${EMPTY:-b:-c}": "b:-c", "${UNSET_HERE:-}": "", "${UNSET_HERE:-${A}}!": "a!", "${A:-${UNSET_HERE}}": "a",
		"${file:a}": " ${A}", "${file:" + dir + "/${A}}": " ${A}",
	} {
		if got, err := expand(text, dir); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"${UNSET_1}${UNSET_2}": "UNSET_1 is not set\nthe environment variable UNSET_2",
		"${A":                  "$${", "${}": "$${", "${A-b}": "$${",
		"${file:missing}": "missing: no such file",
	} {
		if _, err := expand(text, dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q in it", text, err, want)
		}
	}
}

func TestVariablesFillValuesOfAnyTypeAndAreNeverYAML(t *testing.T) {
	const password = " a: b #'\"\n- [c"
	t.Setenv("BROKERS", "a:1, b:2")
	t.Setenv("WRITERS", "3")
	t.Setenv("PASSWORD", password)
	c := loadText(t, groupLine+routesLine+`
# ${UNSET_HERE}
kafka:
  brokers: [${BROKERS}, ${UNSET_HERE:-c:3,d:4}]
  properties:
    sasl.password: ${PASSWORD}
postgres:
  url: host=h
  writers: ${WRITERS}
  migrate: ${UNSET_HERE:-false}
`)
	equal(t, c.Kafka.Brokers, []string{"a:1", "b:2", "c:3", "d:4"})
	equal(t, c.Kafka.Properties["sasl.password"], password)
	equal(t, c.Postgres.Writers, 3)
	equal(t, c.Postgres.SkipMigrations, true)
}
