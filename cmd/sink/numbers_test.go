package main

import (
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/config"
)

func TestANumberThatCouldBeMisreadIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"offsets reset --to +1":                  "no relative shift",
		"offsets reset --to -1":                  "no relative shift",
		"offsets reset --to +0":                  "no relative shift",
		"offsets reset --to -0":                  "no relative shift",
		"offsets reset --to +193000000000":       "no relative shift",
		"offsets reset --to 0 --partition 1,+2":  "decimal digits",
		"offsets reset --to 0 --partition 0x10":  "decimal digits",
		"preview --offset +5":                    "decimal digits",
		"preview --partition 1_0":                "decimal digits",
		"dead-letters discard --partition -0":    "decimal digits",
		"dead-letters discard +5":                "a dead letter's id",
		"dead-letters discard --until +2h":       "how long ago",
		"dead-letters list --since +19300000000": "how long ago",
	} {
		status, _, stderr := execute(t, strings.Fields(line)...)
		if status != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("sink %s: exit %d and %q; want exit 2 and %q", line, status, stderr, want)
		}
	}
	if at, ok := config.ParseTime("+193000000000"); ok {
		t.Errorf("a signed number is read as the time %v", at)
	}
}

func TestALeadingZeroDoesNotMakeANumberOctal(t *testing.T) {
	for line, want := range map[string]string{
		"offsets reset partition 010,0,09":   "[10,0,9]",
		"dead-letters discard partition 010": "[10]",
		"preview offset 0100":                "100",
		"preview partition 00":               "0",
		"init limit 010":                     "10",
	} {
		cmd, rest, err := newRoot(newApp(nil, nil)).Find(strings.Fields(line))
		if err != nil {
			t.Fatal(err)
		}
		err = cmd.Flags().Set(rest[0], rest[1])
		if got := cmd.Flags().Lookup(rest[0]).Value.String(); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", line, got, err, want)
		}
	}
}
