// Package manual tests the README and the pages under docs: their configs load,
// their Go examples compile, and their links lead somewhere. It needs no server.
package manual
