package main

import (
	"context"
	"errors"
)

// readInput runs read, whose errors are the user's to mend. A read from a
// terminal or a pipe cannot be cancelled, so a signal leaves it behind.
func readInput[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var (
		value, none T
		done        = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, errors.New("a signal came before the end of the input")
	case err := <-done:
		if err != nil {
			return none, badInput(err)
		}
		return value, nil
	}
}
