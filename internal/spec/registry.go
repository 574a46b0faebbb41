package spec

import (
	"time"
)

// Registry says how to reach a schema registry. There is none if URL is empty.
type Registry struct {
	// URL has no user or password in it.
	URL                       string
	Username, Password, Token string
	// Roots holds in PEM form the authorities to trust. Empty is the host's.
	Roots string
	// Grace is how long to wait for a schema that the registry says it lacks. No key
	// sets it. It stays 0 in the commands that a person waits for.
	Grace time.Duration
}
