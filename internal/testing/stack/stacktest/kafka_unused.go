package stacktest

import (
	"net"
	"testing"
)

// UnusedBrokers returns an address for a config whose Kafka must not be reached.
// A connection to it fails the test.
func UnusedBrokers(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if conn, err := listener.Accept(); err == nil {
			t.Error("something connected to Kafka")
			_ = conn.Close()
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		<-done
	})
	return listener.Addr().String()
}
