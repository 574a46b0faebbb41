package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func execute(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = newApp(&out, &errs).execute(t.Context(), args)
	return status, out.String(), errs.String()
}

func TestWrongUsageExits2AndShowsNoPassword(t *testing.T) {
	const url = "postgres://u:hunter2@h/d"
	for line, want := range map[string]string{
		"rnu":                               "Did you mean this?",
		url:                                 "unknown command",
		"run":                               "--brokers: is required",
		"run " + url:                        "a config file goes after -c",
		"run --postgres password=a hunter2": "takes only flags",
		"run -postgres=" + url:              "unknown shorthand flag",
		"run -postgres=password=hunter2":    "unknown shorthand flag",
		"run --postgress=" + url:            "Try 'sink run --help'",
		"run -c " + url:                     "cannot read the config",
		"run --config=":                     "-c: takes the name of one file",
		"run --topic a --topic b":           "--topic: is given more than once",
		"run --give-up-after 1s":            "needs --until-caught-up",
		"run --until-caught-up --give-up-after 0": "must be longer than 0",
		"migrate down":   "takes one of: print, status, up",
		"migrate status": "--postgres: is required",
		"completion csh": "name one shell",
		"version 2":      "takes no arguments",
	} {
		status, stdout, stderr := execute(t, strings.Fields(line)...)
		if status != exitUsage || stdout != "" || !strings.Contains(stderr, want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("sink %s: exit %d, printed %q and %q; want exit 2 and %q", line, status, stdout, stderr, want)
		}
	}
}

func TestSomeCommandsNeedNoConfig(t *testing.T) {
	for line, want := range map[string]string{
		"--help":          "migrate",
		"run --help":      "--until-caught-up",
		"version":         "librdkafka 2.",
		"--version":       "sink version",
		"migrate print":   "lockstep.offsets",
		"completion bash": "complete -o",
		"completion zsh":  "#compdef sink",
		"completion fish": "complete -c sink",
	} {
		status, stdout, stderr := execute(t, strings.Fields(line)...)
		if status != exitDone || stderr != "" || !strings.Contains(stdout, want) || strings.Contains(stdout, `\u00`) {
			t.Errorf("sink %s: exit %d, printed %q and %q; want %q", line, status, stdout, stderr, want)
		}
	}
}

func TestVersionPrintsOneObject(t *testing.T) {
	_, stdout, _ := execute(t, "version", "--json")
	var got map[string]string
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || got["version"] == "" {
		t.Errorf("%q: %v", stdout, err)
	}
}

func TestTheManualHasEveryCommandAndFlag(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	var manual []byte
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	need := func(text string) {
		if !strings.Contains(string(manual), "`"+text) {
			t.Errorf("the manual lacks %s", text)
		}
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		need(cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { need("--" + f.Name) })
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot(newApp(nil, nil)))
}
