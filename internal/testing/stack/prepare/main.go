// Command prepare checks that the machine can run the stack, and does the
// one-time fetching that would otherwise count against a test's timeout.
//
// It names the kind on standard error. For the local kind it prints the folder
// of Kafka's jars and, on a second line, that of PostgreSQL's programs.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

func main() {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func prepare() error {
	kind, err := stack.Chosen()
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "stack:", kind)
	if kind != stack.Local {
		return nil
	}
	jars, err := stack.KafkaJars(context.Background())
	if err != nil {
		return err
	}
	bin, err := stack.PostgresBin()
	if err != nil {
		return err
	}
	fmt.Printf("%s\n%s\n", jars, bin)
	return nil
}
