package store

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// DeadLetter is a bad record, whole, with the reason.
type DeadLetter struct {
	Partition  address.Partition
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header
	Error      string
}

// Header is a record's header.
type Header struct {
	Key   string
	Value []byte
}

// storedHeader is an element of dead_letters.headers. What the database cannot
// hold as text is in base64, and a null value has neither field.
type storedHeader struct {
	Key         *string `json:"key,omitempty"`
	KeyBase64   []byte  `json:"key_base64,omitempty"`
	Value       *string `json:"value,omitempty"`
	ValueBase64 []byte  `json:"value_base64,omitempty"`
}

const maxErrorBytes = 4000

// writeDeadLetters must take any record at all: one that it refused would hold
// its partition for good.
func (t *Tx) writeDeadLetters(ctx context.Context, dead []DeadLetter) error {
	if len(dead) == 0 {
		return nil
	}
	conn, unicodeOK := t.conn.Conn(), t.storesUnicode()
	columns := []string{"consumer_group", "topic", "partition", "record_offset", "record_time", "key", "value", "headers", "error"}
	_, err := conn.CopyFrom(ctx, pgx.Identifier{"lockstep", "dead_letters"}, columns, pgx.CopyFromSlice(len(dead), func(i int) ([]any, error) {
		d := dead[i]
		headers, err := encodeHeaders(d.Headers, unicodeOK)
		return []any{t.group.name, d.Partition.Topic, d.Partition.Number, d.Offset, storableTime(d.Time),
			d.Key, d.Value, headers, storableError(d.Error, unicodeOK)}, err
	}))
	return err
}

func (t *Tx) storesUnicode() bool {
	return t.conn.Conn().PgConn().ParameterStatus("server_encoding") == "UTF8"
}

func storableTime(t time.Time) *time.Time {
	if year := t.UTC().Year(); t.IsZero() || year < -4000 || year > 290_000 {
		return nil
	}
	return &t
}

func storableError(text string, unicodeOK bool) string {
	if len(text) > maxErrorBytes {
		text = text[:maxErrorBytes] + "..."
	}
	var out strings.Builder
	for _, r := range text {
		if r == 0 || r > unicode.MaxASCII && !unicodeOK {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func encodeHeaders(headers []Header, unicodeOK bool) (json.RawMessage, error) {
	split := func(text string) (*string, []byte) {
		unfit := func(r rune) bool { return r == 0 || r > unicode.MaxASCII && !unicodeOK }
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unfit) {
			return nil, []byte(text)
		}
		return &text, nil
	}
	stored := make([]storedHeader, len(headers))
	for i, h := range headers {
		stored[i].Key, stored[i].KeyBase64 = split(h.Key)
		if h.Value != nil {
			stored[i].Value, stored[i].ValueBase64 = split(string(h.Value))
		}
	}
	return json.Marshal(stored)
}
