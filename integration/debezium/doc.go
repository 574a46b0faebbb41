// Package debezium tests the sink behind a real Kafka Connect worker with
// Debezium's PostgreSQL and MariaDB connectors. It runs only under make test-debezium.
package debezium
