package mapping

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// eachRow calls take with in at each row that the route makes of the value, and returns
// how many those are.
func (r *Route) eachRow(in *input, take func() error) (taken int64, err error) {
	if r.split == nil {
		if err := r.findRow(in); err != nil {
			return 0, err
		}
		return 1, take()
	}
	array, err := in.readNoting(r.splitProbe, r.split, false)
	switch {
	case err != nil:
		return 0, err
	case array.Kind != decode.Array && r.Reading.Lines:
		in.item, in.row, in.index = in.value, in.value, 0
		return r.offerItem(in, take)
	case array.Kind != decode.Array && array.Kind > decode.Null:
		return 0, fmt.Errorf("split: %s is %s, not an array", r.split.Text, array.Kind)
	}
	items := array.Members()
	for index, item := 0, items.Next(); item != nil; index, item = index+1, items.Next() {
		in.item, in.row, in.index = &item.Value, &item.Value, index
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
		if err = r.findRow(in); err == nil {
			taken, err = 1, take()
		}
	}
	if err != nil {
		return 0, fmt.Errorf("item %d: %w", in.index, err)
	}
	return taken, nil
}
