package offsets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/store"
)

const maxFileBytes = 64 << 20

// File is what an export writes and an import reads, as JSON.
type File struct {
	Group   string      `json:"group"`
	Offsets []fileEntry `json:"offsets"`
}

// fileEntry has pointers so that a number which is left out is not taken for 0.
type fileEntry struct {
	Topic      string `json:"topic"`
	Partition  *int32 `json:"partition"`
	NextOffset *int64 `json:"next_offset"`
	ClusterID  string `json:"cluster_id,omitempty"`
	TopicID    string `json:"topic_id,omitempty"`
}

// NewFile returns the export of a group's offsets.
func NewFile(group string, stored []store.StoredOffset) File {
	f := File{Group: group}
	for _, s := range stored {
		f.Offsets = append(f.Offsets, fileEntry{s.Partition.Topic, &s.Partition.Number, &s.Offset, s.Log.ClusterID, s.Log.TopicID})
	}
	return f
}

// String returns the file, indented for an editor.
func (f File) String() string {
	text, _ := json.MarshalIndent(f, "", "  ") // strings and integers cannot fail
	return string(text)
}

// readFile reads a [File]. Any flaw in it is bad input.
func readFile(r io.Reader) (*Source, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, command.BadInputf("cannot read the file of offsets: %w", err)
	}
	s := &Source{name: "the file"}
	if s.offsets, err = parseFile(data); err != nil {
		return nil, command.BadInputf("the file is not as sink offsets export writes it: %w", err)
	}
	return s, nil
}

func parseFile(data []byte) (map[address.Partition]position, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	var f File
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&f)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return nil, fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if ok {
		return nil, errors.New("it is not a JSON object")
	} else if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows its JSON object")
	}
	if len(f.Offsets) == 0 {
		return nil, errors.New("it has no offsets")
	}
	offsets := map[address.Partition]position{}
	for i, e := range f.Offsets {
		switch {
		case !address.IsTopic(e.Topic):
			return nil, fmt.Errorf("offsets[%d] needs a topic's name as its topic", i)
		case e.Partition == nil || *e.Partition < 0:
			return nil, fmt.Errorf("offsets[%d] needs a partition of 0 or more", i)
		case e.NextOffset == nil || *e.NextOffset < 0:
			return nil, fmt.Errorf("offsets[%d] needs a next_offset of 0 or more", i)
		}
		id := address.Partition{Topic: e.Topic, Number: *e.Partition}
		if _, twice := offsets[id]; twice {
			return nil, fmt.Errorf("it has %s twice", id)
		}
		offsets[id] = position{*e.NextOffset, store.Log{ClusterID: e.ClusterID, TopicID: e.TopicID}}
	}
	return offsets, nil
}

func readNamedFile(name string) (*Source, error) {
	if name == "-" {
		return readFile(os.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("--from-file: %w", err)
	}
	defer file.Close()
	return readFile(file)
}
