package stacktest

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// SharedKafka returns the server behind [Brokers]. A test must not stop it.
func SharedKafka(t testing.TB) *stack.Kafka {
	t.Helper()
	return cluster(t)
}

// LocalKafka starts an Apache Kafka that the test may stop, kill and start
// again. It is removed when the test ends. See [NeedLocal].
func LocalKafka(t testing.TB, options stack.KafkaOptions) *stack.Kafka {
	t.Helper()
	NeedLocal(t)
	options.Local = true
	server, err := stack.StartKafka(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}
