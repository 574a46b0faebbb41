package mapping

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// eachItem splits a record, and calls take with in at each item that the route
// matches. It returns how many those are.
func (r *Route) eachItem(in *input, take func() error) (taken int64, err error) {
	array, err := in.read(r.split, false)
	switch {
	case err != nil:
		return 0, err
	case array.Kind != decode.Array && r.Reading.Lines:
		in.index = 0
		return r.offerItem(in, take)
	case array.Kind != decode.Array && array.Kind > decode.Null:
		return 0, fmt.Errorf("split: %s is %s, not an array", r.split.Text, array.Kind)
	}
	items := array.Members()
	for index, item := 0, items.Next(); item != nil; index, item = index+1, items.Next() {
		in.row, in.index = &item.Value, index
		n, err := r.offerItem(in, take)
		if err != nil {
			return 0, err
		}
		taken += n
	}
	return taken, nil
}

func (r *Route) offerItem(in *input, take func() error) (taken int64, err error) {
	ok, err := holdAll(r.onItem, in)
	if ok {
		taken, err = 1, take()
	}
	if err != nil {
		return 0, fmt.Errorf("item %d: %w", in.index, err)
	}
	return taken, nil
}
