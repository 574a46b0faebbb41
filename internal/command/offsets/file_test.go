package offsets

import (
	"maps"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/store"
)

func TestAnExportIsImportedAsItWas(t *testing.T) {
	log := store.Log{ClusterID: "c", TopicID: "a"}
	file := NewFile("g", []store.StoredOffset{{Partition: partition(0), Offset: 0}, {Partition: partition(1), Offset: 1<<53 + 1, Log: log}})
	source, err := readFile(strings.NewReader("\ufeff" + file.String() + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	if want := (map[address.Partition]position{partition(0): {}, partition(1): {1<<53 + 1, log}}); !maps.Equal(source.offsets, want) {
		t.Errorf("got %v, want %v", source.offsets, want)
	}
}

func TestAFlawInAFileIsNamedAndNothingIsGuessed(t *testing.T) {
	const entry = `{"topic": "t", "partition": 0, "next_offset": 5}`
	for text, want := range map[string]string{
		``:                                "it is empty",
		`[]`:                              "not a JSON object",
		`{"offsets": []}`:                 "it has no offsets",
		`{"offsets": [` + entry + `]} {}`: "something follows",
		`{"offsets": [` + entry + `,` + entry + `]}`:                        "t[0] twice",
		`{"offsets": [{"topic": "t", "partition": 0}]}`:                     "needs a next_offset",
		`{"offsets": [{"topic": "t", "partition": 0, "next_offset": -1}]}`:  "needs a next_offset",
		`{"offsets": [{"topic": "t", "partition": 0, "next_offset": "5"}]}`: "cannot be a JSON string",
		`{"offsets": [{"topic": "t", "partition": 0, "offset": 5}]}`:        `unknown field "offset"`,
		`{"offsets": [{"topic": "t", "next_offset": 5}]}`:                   "needs a partition",
		`{"offsets": [{"topic": "a b", "partition": 0, "next_offset": 5}]}`: "needs a topic's name",
	} {
		_, err := readFile(strings.NewReader(text))
		if expectError(t, err, want); !command.IsBadInput(err) {
			t.Errorf("%s is not bad input", text)
		}
	}
}

func TestEachZooKeeperLayoutGivesTheNextOffsetToRead(t *testing.T) {
	want := map[string]int64{"classic": 7, "spark": 8, "spark-1.0.10": 8, "spark-1.0.10-fetched": 7, "spark-1.0.9": 8, "spark-1.0.9-fetched": 7}
	for _, layout := range Layouts {
		name, data := "12", "7\n"
		if layout.json {
			name, data = "partition_12", `{"offset": 7}`
		}
		if n, ok := layout.partition(name); n != 12 || !ok {
			t.Errorf("%s: node %s is not partition 12", layout.Name, name)
		}
		if _, ok := layout.partition(strings.Replace(name, "12", "012", 1)); ok {
			t.Errorf("%s takes a second spelling of a partition", layout.Name)
		}
		if next, err := layout.nextOffset([]byte(data)); next != want[layout.Name] || err != nil {
			t.Errorf("%s: got %d and %v, want %d", layout.Name, next, err, want[layout.Name])
		}
		for _, wrong := range []string{"", "x", "-2", "9223372036854775807"} {
			if next, err := layout.nextOffset([]byte(strings.Replace(data, "7", wrong, 1))); err == nil {
				t.Errorf("%s reads %q as %d", layout.Name, wrong, next)
			}
		}
	}
}
