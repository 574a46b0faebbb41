package orders

import (
	"encoding/json"
	"testing"
)

func TestOrdersHaveNineFieldsInAbout210Bytes(t *testing.T) {
	const sample = 1000
	size := 0
	for i := range int64(sample) {
		value := New(1 + i*3000).AppendJSON(nil)
		size += len(value)
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(value, &fields); err != nil || len(fields) != 9 {
			t.Fatalf("%s has %d fields (%v)", value, len(fields), err)
		}
	}
	if mean := size / sample; mean < 205 || mean > 215 {
		t.Errorf("the mean size is %d bytes", mean)
	}
}
