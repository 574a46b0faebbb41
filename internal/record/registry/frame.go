package registry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// The headers that may hold the id in place of a prefix.
const (
	KeyHeader   = "__key_schema_id"
	ValueHeader = "__value_schema_id"
)

// maxIndexes is deeper than Protobuf's own compiler lets messages nest.
const maxIndexes = 100

var errIndexes = errors.New("not Protobuf as a registry frames it: the message indexes after the id are corrupt")

// ID names a schema by its number or by its GUID.
type ID struct {
	number uint32
	guid   [16]byte
	isGUID bool
}

func (id ID) String() string {
	if g := id.guid; id.isGUID {
		return fmt.Sprintf("%x-%x-%x-%x-%x", g[:4], g[4:6], g[6:8], g[8:10], g[10:])
	}
	return strconv.FormatUint(uint64(id.number), 10)
}

// CutID reads the id that a record or its header starts with.
func CutID(data []byte) (id ID, rest []byte, ok bool) {
	switch {
	case len(data) >= 5 && data[0] == 0:
		id.number = binary.BigEndian.Uint32(data[1:])
		// A registry answers a larger number as it does a wrong URL.
		return id, data[5:], id.number <= math.MaxInt32
	case len(data) >= 17 && data[0] == 1:
		return ID{guid: [16]byte(data[1:]), isGUID: true}, data[17:], true
	}
	return id, nil, false
}

// CutIndexes appends to dst the path to a Protobuf message that follows an id.
func CutIndexes(dst []int, data []byte) (indexes []int, rest []byte, err error) {
	count, size := binary.Varint(data)
	if size <= 0 || count < 0 || count > maxIndexes {
		return nil, nil, errIndexes
	}
	if data = data[size:]; count == 0 {
		return append(dst, 0), data, nil
	}
	for range count {
		index, size := binary.Varint(data)
		if size <= 0 || index < 0 || index > math.MaxInt32 {
			return nil, nil, errIndexes
		}
		dst, data = append(dst, int(index)), data[size:]
	}
	return dst, data, nil
}
