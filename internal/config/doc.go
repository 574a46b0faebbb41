// Package config reads the sink's YAML file, and the flags that stand in for it,
// into plain data. It links neither the engine nor a client for PostgreSQL or
// Kafka: the checks that need those are passed in as [Checks], and package wiring
// turns a [Config] into their settings.
//
// A key is known because some function here asks for it. To add one, call get in
// the function that reads its section, and store the value in a field of [Config]
// or of a route. If it is for the engine or the pool, pass that field on in package
// wiring. Then add the key to configs/sink.schema.json, and a row to
// docs/configuration.md or docs/routes.md; tests here fail until both have it.
//
// Reading goes on after a problem, so that all are reported at once. No message
// repeats a value, since any value may be a secret.
package config
