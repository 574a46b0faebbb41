package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

var (
	// ErrCode refuses a value for which [IsCode] holds, in a column that is not for numbers.
	ErrCode = errors.New("it is the number of a MySQL ENUM or SET, and the message does not list the words: " +
		"set content-compatible=true in TiCDC's sink URI, or give the column a type for numbers")

	errNotLatin1 = errors.New("binary data has a character beyond Latin-1")
	errNoWord    = errors.New("its number stands for none of the words in mysqlType")

	codeSchema     = &decode.Schema{}
	blobSchema     = &decode.Schema{Type: "bytea"}
	documentSchema = &decode.Schema{Type: "jsonb", Name: documentName}
	setSchema      = &decode.Schema{Type: "text", Name: debeziumPrefix + "data.EnumSet"}
)

// IsCode reports whether v is a number that stands for words which the record does not have.
func IsCode(v *decode.Value) bool { return v.Schema == codeSchema }

// canalColumn is a column whose strings do not say what they seem to.
type canalColumn struct {
	// kind is binary, bit, json, enum or set.
	kind string
	// words are the members of an ENUM or a SET, if the message lists them.
	words []string
}

// canalColumns remembers the types of the last message, which the next mostly repeats.
type canalColumns struct {
	mysqlTypes, sqlTypes string
	byName               map[string]canalColumn
}

// learn goes by mysqlType, and by the JDBC code in sqlType for what that leaves open.
func (c *canalColumns) learn(mysqlTypes, sqlTypes *decode.Value) {
	mysql, sql := mysqlTypes.Content(), sqlTypes.Content()
	if c.mysqlTypes == string(mysql) && c.sqlTypes == string(sql) {
		return
	}
	*c = canalColumns{string(mysql), string(sql), map[string]canalColumn{}}
	isText := map[string]bool{}
	members := sqlTypes.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch string(m.Value.Text) {
		case "2004", "-2", "-3", "-4":
			c.byName[string(m.Name)] = canalColumn{kind: "binary"}
		case "1", "12":
			isText[string(m.Name)] = true
		}
	}
	members = mysqlTypes.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		name := string(m.Name)
		kind, list, _ := strings.Cut(string(m.Value.Content()), "(")
		switch kind = strings.ToLower(strings.TrimSpace(kind)); {
		case strings.HasSuffix(kind, "blob"), kind == "binary", kind == "varbinary":
			c.byName[name] = canalColumn{kind: "binary"}
		case kind == "json", kind == "bit":
			c.byName[name] = canalColumn{kind: kind}
		case (kind == "enum" || kind == "set") && !isText[name]:
			c.byName[name] = canalColumn{kind, quotedWords(list)}
		case strings.HasSuffix(kind, "text"), strings.HasSuffix(kind, "char"):
			delete(c.byName, name)
		}
	}
}

// quotedWords reads 'a','b') as MySQL prints it. It returns nil for any other list, and for one
// with a backslash, which not all producers escape.
func quotedWords(list string) (words []string) {
	for strings.HasPrefix(list, "'") && !strings.Contains(list, `\`) {
		end := 1
		for ; end < len(list) && (list[end] != '\'' || strings.HasPrefix(list[end:], "''")); end++ {
			if list[end] == '\'' {
				end++
			}
		}
		if end+1 >= len(list) {
			break
		}
		if words = append(words, strings.ReplaceAll(list[1:end], "''", "'")); list[end+1] == ')' {
			return words
		}
		list = strings.TrimLeft(list[end+1:], ", ")
	}
	return nil
}

// convert returns the row with the values that its strings stand for.
func (c *canalColumns) convert(b *decode.Builder, row *decode.Value) (decode.Value, error) {
	if len(c.byName) == 0 {
		return *row, nil
	}
	b.Reset()
	b.Object(nil)
	members := row.Members()
	for m := members.Next(); m != nil && b.Err() == nil; m = members.Next() {
		b.Name(m.Name)
		if column, special := c.byName[string(m.Name)]; !special || m.Value.Kind != decode.String && m.Value.Kind != decode.Number {
			b.Add(&m.Value)
		} else if err := column.add(b, &m.Value); err != nil {
			return decode.Value{}, fmt.Errorf("a Canal message at odds with its types: field %.64q: %w", m.Name, err)
		}
	}
	b.End()
	return b.Value()
}

func (c *canalColumn) add(b *decode.Builder, v *decode.Value) error {
	content := v.Content()
	switch c.kind {
	case "json":
		b.String(documentSchema, content)
		return nil
	case "binary":
		data := make([]byte, 0, len(content))
		for _, r := range string(content) {
			if data = append(data, byte(r)); r > 0xff {
				return errNotLatin1
			}
		}
		b.Bytes(blobSchema, data)
		return nil
	}
	n, err := strconv.ParseUint(string(content), 10, 64)
	if signed, signedErr := strconv.ParseInt(string(content), 10, 64); signedErr == nil && c.kind == "set" {
		n, err = uint64(signed), nil // Java's long is negative with the 64th member
	}
	switch {
	case err != nil && c.kind == "set": // some producers send the words
		b.String(setSchema, content)
	case err != nil:
		b.Add(v)
	case c.kind == "bit": // as a string, ten would be taken for the two bits 10
		b.Uint(nil, n)
	case c.words == nil:
		b.Add(&decode.Value{Kind: decode.String, Text: content, Schema: codeSchema}) // not Plain, which a text column takes unseen
	case c.kind == "enum" && n > uint64(len(c.words)), c.kind == "set" && bits.Len64(n) > len(c.words):
		return errNoWord
	case c.kind == "set":
		var chosen [][]byte
		for ; n != 0; n &= n - 1 {
			chosen = append(chosen, []byte(c.words[bits.TrailingZeros64(n)]))
		}
		b.String(setSchema, bytes.Join(chosen, []byte(",")))
	case n == 0: // what MySQL stores for a word that is not in the list
		b.String(nil, []byte{})
	default:
		b.String(nil, []byte(c.words[n-1]))
	}
	return nil
}
