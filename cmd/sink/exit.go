package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/migrations"
	"github.com/lockstep-sink/lockstep/sink"
)

const (
	exitDone    = 0
	exitFailure = 1 // a failure at run time
	exitUsage   = 2 // wrong usage or config, or a config that does not fit the table
	exitStopped = 3 // stopped to protect data
	exitFound   = 4 // ran to the end and found something
)

// exitError is an error that names its exit status.
type exitError struct {
	status int
	error
}

func (e exitError) Unwrap() error { return e.error }

func exitStatus(err error) int {
	if e, ok := errors.AsType[exitError](err); ok {
		return e.status
	}
	switch {
	case command.IsBadInput(err):
		return exitUsage
	case errors.Is(err, sink.ErrStopped):
		return exitStopped
	case errors.Is(err, sink.ErrConfig), errors.Is(err, route.ErrMismatch),
		errors.Is(err, migrations.ErrNewer), errors.Is(err, migrations.ErrPending):
		return exitUsage
	}
	return exitFailure
}

// errNeedsYes ends a command that has only shown what it would change.
var errNeedsYes = exitError{exitUsage, errors.New("nothing was changed; add --yes to do it")}

// usageError is a mistake in the command line, with what to try next.
func usageError(cmd *cobra.Command, err error) error {
	return command.BadInputf("%s\nTry '%s --help'", strings.TrimSpace(err.Error()), cmd.CommandPath())
}

var (
	passwordInURL     = regexp.MustCompile(`(://[^\s:/]*:).*@`)
	passwordAsKeyword = regexp.MustCompile(`(?i)(password\s*=).*`)
)

// withoutPasswords is for the message of bad input. That may quote a misplaced
// argument, and the argument may be a connection string.
func withoutPasswords(err error) error {
	text := passwordInURL.ReplaceAllString(err.Error(), "${1}xxxxx@")
	return command.BadInput(errors.New(passwordAsKeyword.ReplaceAllString(text, "${1}xxxxx")))
}

// noArgs is cobra.NoArgs without the argument's text, which may be part of a
// password that the shell split.
func noArgs(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case cmd.HasSubCommands():
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("%s takes one of: %s", cmd.CommandPath(), strings.Join(names, ", "))
	case cmd.Flag("config") != nil:
		return fmt.Errorf("%s takes only flags; a config file goes after -c", cmd.CommandPath())
	}
	return fmt.Errorf("%s takes no arguments", cmd.CommandPath())
}
