package registry

import (
	"context"
	"math"
)

// Reach returns an error that wraps [ErrUnavailable] unless a registry answers,
// and takes the credentials. It asks for an id that no schema has, since the right
// to read schemas by id is all that the sink needs.
func (c *Client) Reach(ctx context.Context) error {
	found, err := c.api.SchemaByID(ctx, math.MaxInt32)
	if notFound(err) == codeNoSchema {
		return nil
	}
	return unavailable(found, err)
}
