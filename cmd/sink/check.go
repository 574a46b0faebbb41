package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command/check"
	"github.com/lockstep-sink/lockstep/internal/config"
)

func newCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find what would stop sink run, and say how to mend it",
		Long: `Test the config, the connections, grants, topics, tables and stored offsets.

Each failure comes with its remedy. Nothing is changed. The exit status is 4 if a check fails.`,
		Example: `  sink check -c sink.yaml`,
		Args:    noArgs,
	}
	flags, out := a.newConfigFlags(cmd), newReporter[checkResult](a, cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := flags.load(config.Load)
		if err != nil {
			return err
		}
		findings, err := check.Run(cmd.Context(), c, a.log())
		if err != nil {
			return err
		}
		result := checkResult{Checks: findings}
		for _, f := range findings {
			switch f.Status {
			case check.Failed:
				result.Failed++
			case check.Warning:
				result.Warnings++
			}
		}
		if result.Failed > 0 {
			err = exitError{exitFound, fmt.Errorf("%s failed", count(result.Failed, "check"))}
		}
		return errors.Join(err, out.print(result))
	}
	return cmd
}

type checkResult struct {
	Checks   []check.Finding `json:"checks"`
	Failed   int64           `json:"failed"`
	Warnings int64           `json:"warnings"`
}

func (r checkResult) String() string {
	var text strings.Builder
	for _, f := range r.Checks {
		status := f.Status
		if status == check.Failed {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(&text, "%-8s %-10s %s\n", status, f.Check, withinLine(f.Message))
		if f.Remedy != "" {
			fmt.Fprintf(&text, "%19s -> %s\n", "", withinLine(f.Remedy))
		}
	}
	if r.Failed > 0 {
		return text.String() + fmt.Sprintf("\n%s and %s.", count(r.Failed, "failure"), count(r.Warnings, "warning"))
	}
	if r.Warnings > 0 {
		return text.String() + fmt.Sprintf("\nNo check failed, but read the %s first.", count(r.Warnings, "warning"))
	}
	return text.String() + "\nReady to run."
}
