package pgtext

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

var errNotPoint = errors.New(`not a point such as [1,2], {"x":1,"y":2} or "(1,2)"`)

// finite returns the text of a number, quoted or not, that is neither NaN nor
// infinite.
func finite(v *decode.Value) (text []byte, ok bool) {
	text = bytes.TrimSpace(v.Content())
	_, ok = parseDecimal(text)
	return text, ok
}

// appendVector writes pgvector's [1,0,2], or if sparse its {1:1,3:2}/3.
func appendVector(dst []byte, v *decode.Value, sparse bool) ([]byte, error) {
	opener := byte('[')
	if sparse {
		opener = '{'
	}
	dst = append(dst, opener)
	start, length, members := len(dst), int64(0), v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		text, ok := finite(&m.Value)
		if !ok {
			return dst, fmt.Errorf("element %d: not a finite number", length)
		}
		if length++; sparse && !bytes.ContainsAny(text, "123456789") {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if sparse {
			dst = append(strconv.AppendInt(dst, length, 10), ':')
		}
		dst = append(dst, text...)
	}
	if sparse {
		return strconv.AppendInt(append(dst, "}/"...), length, 10), nil
	}
	return append(dst, ']'), nil
}

func appendPoint(dst []byte, v *decode.Value) ([]byte, error) {
	var xy [2][]byte
	members := v.Members()
	for i, m := 0, members.Next(); m != nil; i, m = i+1, members.Next() {
		if string(m.Name) == "wkb" || string(m.Name) == "srid" { // Debezium adds them
			continue
		}
		axis := i
		if v.Kind == decode.Object {
			if axis = -1; len(m.Name) == 1 {
				axis = int(m.Name[0]|0x20) - 'x'
			}
		}
		text, ok := finite(&m.Value)
		if !ok || axis != 0 && axis != 1 {
			return dst, errNotPoint
		}
		xy[axis] = text
	}
	if xy[0] == nil || xy[1] == nil {
		return dst, errNotPoint
	}
	return fmt.Appendf(dst, "(%s,%s)", xy[0], xy[1]), nil
}
