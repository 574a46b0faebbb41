// Package integration tests the sink binary from outside, against real Kafka
// and PostgreSQL servers. It holds only tests.
package integration
