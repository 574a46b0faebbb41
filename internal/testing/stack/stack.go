// Package stack starts throwaway Kafka and PostgreSQL servers on loopback, for
// the tests, the demo and the benchmark.
//
// It takes the first [Kind] that the machine can run, unless LOCKSTEP_STACK
// names one. LOCKSTEP_KAFKA_IMAGE and LOCKSTEP_POSTGRES_IMAGE replace the
// official images of the containers kind.
//
// Servers and their files go away on Close, and also when the process that
// started them ends without calling it.
package stack

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

// Kind is a way to run the servers.
type Kind string

const (
	// Containers runs both servers through testcontainers-go.
	Containers Kind = "containers"
	// Local runs Apache Kafka's jars on the machine's JVM, and the machine's PostgreSQL.
	Local Kind = "local"
	// Embedded runs franz-go's kfake in this process, and the machine's PostgreSQL.
	Embedded Kind = "embedded"
)

// kinds lists each kind, best first, with the check of what it needs.
var kinds = []struct {
	kind  Kind
	check func() error
}{
	{Containers, checkDocker},
	{Local, func() error { return errors.Join(checkJava(), checkPostgres()) }},
	{Embedded, checkPostgres},
}

// Chosen returns the kind that this process uses. The error names what to install.
func Chosen() (Kind, error) { return chosen() }

var chosen = sync.OnceValues(func() (Kind, error) { return choose(Kind(os.Getenv("LOCKSTEP_STACK"))) })

func choose(forced Kind) (Kind, error) {
	var missing error
	for _, k := range kinds {
		if forced != "" && forced != k.kind {
			continue
		}
		if missing = k.check(); missing == nil {
			return k.kind, nil
		}
	}
	switch {
	case missing == nil:
		return "", fmt.Errorf("LOCKSTEP_STACK is %q: want %s, %s or %s", forced, Containers, Local, Embedded)
	case forced != "":
		return "", fmt.Errorf("LOCKSTEP_STACK=%s: %w", forced, missing)
	default:
		// The last kind needs the least, so what it lacks is the one thing to install.
		return "", fmt.Errorf("no Docker engine answers, and %w", missing)
	}
}
