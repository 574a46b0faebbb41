package mapping

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// condition is an entry of match or of delete_when.
type condition struct {
	source  *spec.Source
	probe   *probe
	choices []choice
}

// choice is a value that lets a record in.
type choice struct {
	kind decode.Kind
	text []byte
	// number is the text as appendNumber spells it, if it is a number.
	number []byte
}

func newCondition(source *spec.Source, values []string) (condition, error) {
	c := condition{source: source}
	for _, text := range values {
		v, err := new(decode.Decoder).JSON([]byte(text))
		if err != nil {
			return c, err
		}
		c.choices = append(c.choices, choice{v.Kind, v.Content(), appendNumber(nil, v.Content())})
	}
	return c, nil
}

// holdAll reports whether the record meets all conditions.
func holdAll(conditions []condition, in *input) (bool, error) {
	for i := range conditions {
		c := &conditions[i]
		v, err := in.read(c.source, false)
		if err != nil {
			return false, err
		}
		holds := c.admits(&v)
		if c.probe.open() { // a flag that is there and false is no typo, since deletes may be rare
			c.probe.note(holds || c.probe.key != keyMatch && v.Kind != decode.Absent)
			if v.Kind == decode.Absent {
				in.noteNearest(c.probe, c.source)
			}
		}
		if !holds {
			return false, nil
		}
	}
	return true, nil
}

// admits compares by text, and by amount if either side is a number. null stands
// for a source that is absent too.
func (c *condition) admits(v *decode.Value) bool {
	if v.Kind <= decode.Null {
		return slices.ContainsFunc(c.choices, func(c choice) bool { return c.kind == decode.Null })
	}
	if v.Kind >= decode.Array {
		return false
	}
	text := v.Content()
	var buffer [64]byte
	var number []byte
	for _, choice := range c.choices {
		if choice.kind != decode.Null && bytes.Equal(choice.text, text) {
			return true
		}
		if choice.number == nil || choice.kind != decode.Number && v.Kind != decode.Number {
			continue
		}
		if number == nil {
			number = appendNumber(buffer[:0], text)
		}
		if bytes.Equal(choice.number, number) {
			return true
		}
	}
	return false
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,9})?$`)

// appendNumber appends one spelling for all JSON numbers of the same amount to
// dst, which is empty. It appends nothing for other text.
func appendNumber(dst, text []byte) []byte {
	if !jsonNumber.Match(text) {
		return dst
	}
	exponent := 0
	if e := bytes.IndexAny(text, "eE"); e >= 0 {
		exponent, _ = strconv.Atoi(string(text[e+1:])) // the pattern has checked it
		text = text[:e]
	}
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	digits := append(append(dst, whole...), fraction...)
	trimmed := bytes.TrimRight(digits, "0")
	exponent += len(digits) - len(trimmed) - len(fraction)
	if dst = append(dst, bytes.TrimLeft(trimmed, "0")...); len(dst) == 0 {
		return append(dst, '0')
	}
	if text[0] == '-' {
		dst = append(dst, '-')
	}
	return strconv.AppendInt(append(dst, 'e'), int64(exponent), 10)
}
