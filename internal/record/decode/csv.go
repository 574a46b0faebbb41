package decode

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errCSVLines    = errors.New("several lines of CSV: set split: value, which makes a row of each")
	errCSVKey      = errors.New("several lines of CSV")
	errHeader      = errors.New("a header line, with the names of csv.columns, and no row: split: value passes such lines over")
	errOnlyName    = errors.New("the name of its one column, and so may be a header line")
	errOtherHeader = errors.New("a header line whose names are not those of csv.columns, in their order")
	errReturn      = errors.New("a carriage return outside quotes: lines must end in LF or CRLF")
)

// CSV reads lines of delimited text. The zero CSV is ready to use.
//
// encoding/csv checks the syntax and finds the fields. It also passes over empty lines,
// turns CRLF inside quotes into LF, and gives "" for a field whether or not it had quotes.
// So each field is then looked up in the data, and taken as it was written there.
type CSV struct {
	layout spec.CSVLayout
	names  [][]byte
	places map[string]int // of the folded names

	source bytes.Reader
	buffer *bufio.Reader
	parser *csv.Reader
	// data is the record, and pos the start of its next line.
	data []byte
	pos  int
	// fields are those of the line at hand, with nil for NULL.
	fields [][]byte
	folded []byte
}

// Forget lets go of the last record, and of memory that only a large one needed.
func (c *CSV) Forget() { *c = CSV{} }

// Rows returns an object of the layout's columns, or with several an array of one for each
// line. Each field has the schema s. An error quotes nothing of data.
func (c *CSV) Rows(b *Builder, layout spec.CSVLayout, s *Schema, data []byte, several bool) (Value, error) {
	if err := c.begin(b, layout, data); err != nil {
		return Value{}, err
	}
	if several {
		b.Array(nil)
	}
	rows, headed := 0, false
	for first := true; (first || c.pos < len(c.data)) && b.Err() == nil; first = false {
		start := c.pos
		if err := c.readLine(b); err != nil {
			return Value{}, c.explain(err, start)
		}
		if len(c.names) > 1 && len(c.fields) == 1 && c.fields[0] == nil {
			continue // with one column, an empty line is a row that holds NULL
		}
		switch header, err := c.checkLine(); {
		case err != nil:
			return Value{}, c.explain(err, start)
		case header:
			headed = true
		case rows > 0 && !several:
			return Value{}, errCSVLines
		default:
			rows++
			b.Object(nil)
			for i, field := range c.fields {
				b.Name(c.names[i])
				addField(b, s, field)
			}
			b.End()
		}
	}
	switch {
	case several:
		b.End()
	case rows == 0 && headed:
		return Value{}, errHeader
	case rows == 0:
		return Value{}, fmt.Errorf("empty, and csv.columns names %d fields", len(c.names))
	}
	return b.Value()
}

// Key returns the fields of one line, which have no names: an array, or the only one.
func (c *CSV) Key(b *Builder, layout spec.CSVLayout, data []byte) (Value, error) {
	if err := c.begin(b, layout, data); err != nil {
		return Value{}, err
	}
	switch err := c.readLine(b); {
	case err != nil:
		return Value{}, c.explain(err, 0)
	case c.pos < len(c.data):
		return Value{}, errCSVKey
	case len(c.fields) == 1:
		addField(b, nil, c.fields[0])
		return b.Value()
	}
	b.Array(nil)
	for _, field := range c.fields {
		addField(b, nil, field)
	}
	b.End()
	return b.Value()
}

func addField(b *Builder, s *Schema, field []byte) {
	if field == nil {
		b.Null(s)
	} else {
		b.String(s, field)
	}
}

func (c *CSV) begin(b *Builder, layout spec.CSVLayout, data []byte) error {
	switch {
	case len(data) > MaxSize:
		return errTooLarge
	case bytes.HasPrefix(data, []byte("\xff\xfe")), bytes.HasPrefix(data, []byte("\xfe\xff")):
		return errors.New("not CSV in UTF-8: it looks like UTF-16")
	case bytes.Count(data, utf8.AppendRune(c.folded[:0], layout.Comma())) >= MaxValues: // the parser has no bound of its own
		return errTooMany
	}
	if layout != c.layout || c.parser == nil {
		*c = CSV{layout: layout, places: map[string]int{}, folded: make([]byte, 0, 64)}
		for i, name := range layout.Names() {
			c.names = append(c.names, []byte(name))
			c.places[string(FoldName(nil, c.names[i]))] = i
		}
		c.buffer = bufio.NewReader(&c.source)
		c.parser = csv.NewReader(c.buffer) // which uses that buffer, and adds none of its own
		c.parser.Comma, c.parser.FieldsPerRecord, c.parser.ReuseRecord = layout.Comma(), -1, true
	}
	c.data, c.pos = bytes.TrimPrefix(data, byteOrderMark), 0
	c.source.Reset(c.data)
	c.buffer.Reset(&c.source)
	b.Reset()
	return nil
}

// readLine sets c.fields, and moves past the line's end.
func (c *CSV) readLine(b *Builder) error {
	c.fields = c.fields[:0]
	if c.passLineEnd() {
		c.fields = append(c.fields, nil)
		return nil
	}
	parsed, err := c.parser.Read()
	if err != nil {
		return err
	}
	for i, text := range parsed {
		if i > 0 {
			c.pos += utf8.RuneLen(c.parser.Comma)
		}
		field := c.data[c.pos : c.pos+len(text)]
		switch {
		case c.pos < len(c.data) && c.data[c.pos] == '"':
			field = c.quoted(b, text)
		case text == "":
			field = nil
		case strings.Contains(text, "\r"):
			return errReturn
		default:
			c.pos += len(text)
		}
		c.fields = append(c.fields, field)
	}
	c.passLineEnd()
	return nil
}

// passLineEnd reports whether c.pos was at the end of a line, and moves it past that.
func (c *CSV) passLineEnd() bool {
	rest := bytes.TrimPrefix(c.data[c.pos:], []byte("\r"))
	if len(rest) > 0 && rest[0] != '\n' {
		return false
	}
	c.pos = min(len(c.data)-len(rest)+1, len(c.data))
	return true
}

// quoted moves past the field that the parser has read as text, and returns what it holds.
func (c *CSV) quoted(b *Builder, text string) []byte {
	start := c.pos + 1
	end := start
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\n' && c.data[end] == '\r' {
			end++
		}
		end++
	}
	c.pos = end + 1
	if !strings.Contains(text, `"`) {
		return c.data[start:end]
	}
	return b.Copy(bytes.ReplaceAll(c.data[start:end], []byte(`""`), []byte(`"`)))
}

// checkLine refuses a line that does not fit the columns, and reports whether it is their header.
// One that only resembles that is refused, since it may be a row, or show that the columns are others.
func (c *CSV) checkLine() (header bool, _ error) {
	if len(c.fields) != len(c.names) {
		return false, fmt.Errorf("it has %s, and csv.columns names %d%s", english.Plural(len(c.fields), "field", ""), len(c.names), c.delimiterHint())
	}
	named, inPlace := 0, 0
	for i, field := range c.fields {
		if 2*(i-named) >= len(c.names) {
			return false, nil
		}
		if len(field) > 4*spec.MaxName {
			continue
		}
		c.folded = FoldName(c.folded[:0], field)
		if place, found := c.places[string(c.folded)]; found && len(c.folded) > 0 {
			if named++; place == i {
				inPlace++
			}
		}
	}
	switch {
	case 2*named <= len(c.names):
		return false, nil
	case len(c.names) == 1:
		return false, errOnlyName
	case inPlace < len(c.names):
		return false, errOtherHeader
	}
	return true, nil
}

func (c *CSV) delimiterHint() string {
	for _, other := range spec.UsualDelimiters {
		if len(c.fields) == 1 && other != c.layout.Comma() && bytes.ContainsRune(c.fields[0], other) {
			return fmt.Sprintf(": if %q parts them, set csv.delimiter", other)
		}
	}
	return ""
}

// explain words the error of the line that begins at start.
func (c *CSV) explain(err error, start int) error {
	where := "not CSV of this route: "
	if line := 1 + bytes.Count(c.data[:start], []byte("\n")); line > 1 {
		where = fmt.Sprintf("not CSV of this route: in line %d, ", line)
	}
	switch {
	case errors.Is(err, errOnlyName), errors.Is(err, errOtherHeader):
		return err
	case IsDocument(c.data):
		return errors.New("not CSV: it is JSON")
	case LooksLike(c.data) != "":
		return errors.New("not CSV: it looks like " + LooksLike(c.data))
	case errors.Is(err, csv.ErrBareQuote):
		return errors.New(where + "a quote inside a field that does not begin with one: check csv.delimiter, and that no space comes before a quoted field")
	case errors.Is(err, csv.ErrQuote):
		return errors.New(where + `a quoted field is not closed, or more follows its end: check csv.delimiter, and that a quote inside it is written ""`)
	}
	return fmt.Errorf("%s%w", where, err)
}
