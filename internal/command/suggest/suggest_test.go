package suggest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// suggestFor samples a compacted topic of records, each spelled "key value".
func suggestFor(t *testing.T, records ...string) *Suggestion {
	t.Helper()
	sample := Sample{Route: spec.Route{Topic: "orders", Table: "orders"}, Compacted: true}
	for _, record := range records {
		key, value, _ := strings.Cut(record, " ")
		sample.Records = append(sample.Records, sink.Record{Topic: "orders", Key: []byte(key), Value: []byte(value)})
	}
	s, err := Make(t.Context(), sample)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAFieldIsTheKeyOnlyIfNoOtherRepeatsIt(t *testing.T) {
	t.Parallel()
	for record, want := range map[string]string{`1 {"quantity":2,"id":1}`: "id", `1 {"quantity":1,"id":1}`: "kafka_key"} {
		if got := suggestFor(t, record).Tables[0].Route.KeyColumns; !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, want %s", record, got, want)
		}
	}
}

func TestNotesSayWhatWouldNotBeStoredAsSent(t *testing.T) {
	t.Parallel()
	var wide []string
	for i := range fieldsInPage + 1 {
		wide = append(wide, fmt.Sprintf(`"f%d":"x"`, i))
	}
	plain := strings.Join(suggestFor(t, `a {"v":1}`, `a {"v":null}`).Notes, "\n")
	for says, records := range map[string][]string{
		"--mode replace":    {`a {"v":1,"w":1}`, `a {"v":2}`},
		"too big for a row": {"a {" + strings.Join(wide, ",") + "}"},
	} {
		if notes := strings.Join(suggestFor(t, records...).Notes, "\n"); !strings.Contains(notes, says) || strings.Contains(plain, says) {
			t.Errorf("want %q in\n%s\nand not in\n%s", says, notes, plain)
		}
	}
}
