package record

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// sample is a paragraph of testdata/events.txt.
type sample struct {
	name, envelope, key, value, headers string
	want                                []string
}

func samples(t testing.TB) (all []sample) {
	text, err := os.ReadFile("testdata/events.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, paragraph := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
		lines := strings.Split(paragraph, "\n")
		var s sample
		s.envelope, s.name, _ = strings.Cut(lines[0], ": ")
		for _, line := range lines[1:] {
			switch word, rest, _ := strings.Cut(line, " "); word {
			case "key":
				s.key = rest
			case "value":
				s.value = rest
			case "headers":
				s.headers = rest
			default:
				s.want = append(s.want, line)
			}
		}
		all = append(all, s)
	}
	return all
}

func (s *sample) load(c *Change, readsSource bool) {
	r := &Record{}
	if s.key != "" {
		r.Key = []byte(s.key)
	}
	if s.value != "-" {
		r.Value = append([]byte{}, s.value...)
	}
	for header := range strings.FieldsSeq(s.headers) {
		key, value, _ := strings.Cut(header, "=")
		r.Headers = append(r.Headers, Header{Key: key, Value: []byte(value)})
	}
	reading := Reading{Value: Encoding{Format: spec.JSON}, Key: Encoding{IsKey: true}, Envelope: spec.Envelope(s.envelope).Traits().Envelope, ReadsSource: readsSource}
	if s.envelope == "ejson" {
		reading.Value.Format = spec.EJSON
	}
	c.Use(reading, nil)
	c.Load(r)
}

// events spells each of the record's events on a line, and an error on the last.
func events(c *Change) (lines []string) {
	err := c.Open()
	for more := true; more && err == nil; more, err = c.Next() {
		line := [...]string{"none", "write", "delete", "truncate"}[c.Operation]
		add := func(when bool, format string, args ...any) {
			if when && c.Operation != envelope.None {
				line += " " + fmt.Sprintf(format, args...)
			}
		}
		key, _ := c.Key()
		add(c.Operation == envelope.Write, "%s", c.Row.Content())
		add(c.Before.Kind == decode.Object, "before=%s", c.Before.Content())
		add(c.KeyNames.Kind == decode.Array && len(c.KeyNames.Content()) > 2, "names=%s", c.KeyNames.Content())
		if key != nil && key.Kind != decode.Absent && string(key.Content()) != string(c.Record.Key) {
			add(true, "key=%s", key.Content())
		}
		add(c.Connector != spec.UnknownConnector, "%s", [...]string{"", "postgresql", "mysql", "sqlserver", "oracle", "mongodb"}[c.Connector])
		add(c.Whole, "whole")
		add(c.Partial, "partial")
		add(c.Unmarked, "unmarked")
		if c.Resembles != nil {
			look, _, _ := strings.Cut(c.Resembles.Err.Error(), ":")
			line = "resembles " + look
		}
		lines = append(lines, line)
	}
	if err != nil {
		lines = append(lines, "error "+err.Error())
	}
	return lines
}

// One Change reads them all, so what an event leaves behind would show in the next.
func TestEachProducersRecordsBecomeTheirEvents(t *testing.T) {
	var c Change
	for _, s := range samples(t) {
		for _, readsSource := range []bool{false, true} {
			s.load(&c, readsSource)
			got := events(&c)
			for _, want := range s.want {
				word, rest, _ := strings.Cut(want, " ")
				switch {
				case word == "op" || strings.HasPrefix(word, "source"):
					if v, _ := c.Read(spec.MustSource(word), false); readsSource && string(v.Content()) != rest {
						t.Errorf("%s: %s: %s is %s, want %s", s.envelope, s.name, word, v.Content(), rest)
					}
				case len(got) == 0:
					t.Errorf("%s: %s: got no more, want %s", s.envelope, s.name, want)
				default:
					if got[0] != want && (word != "error" || !strings.HasPrefix(got[0], word) || !strings.Contains(got[0], rest)) {
						t.Errorf("%s: %s:\ngot  %s\nwant %s", s.envelope, s.name, got[0], want)
					}
					got = got[1:]
				}
			}
			if len(got) > 0 {
				t.Errorf("%s: %s: also got %q", s.envelope, s.name, got)
			}
		}
	}
}

func TestEachProducersRowsAreRecognizedAndRefusedByTheOthers(t *testing.T) {
	for _, s := range samples(t) {
		own := spec.Envelope(s.envelope)
		if !own.Traits().Changes || !strings.HasPrefix(s.name, "plainly") {
			continue
		}
		v, err := new(decode.Decoder).JSON([]byte(s.value))
		if got := envelope.LooksLike(&v); err != nil || got != own {
			t.Errorf("%s: %s: looks like %q, with error %v", own, s.name, got, err)
		}
		for _, other := range spec.Envelopes(func(e *spec.EnvelopeTraits) bool { return e.Metadata && e.Envelope != own }) {
			var c Change
			s.envelope = string(other)
			s.load(&c, false)
			if err := c.Open(); err == nil || !strings.Contains(err.Error(), "set envelope: "+string(own)) {
				t.Errorf("%s: %s: under %s the error is %v", own, s.name, other, err)
			}
		}
	}
}

func FuzzEnvelopesGiveRowsOrAnError(f *testing.F) {
	all := samples(f)
	for _, s := range all {
		f.Add(s.envelope, s.key, s.value, s.headers)
	}
	f.Fuzz(func(t *testing.T, name, key, value, headers string) {
		s := sample{envelope: name, key: key, value: value, headers: headers}
		var c, used Change
		s.load(&c, true)
		err := c.Open()
		for more := true; more && err == nil; more, err = c.Next() {
			if c.Operation == envelope.Write && c.Reading.Envelope.Traits().Changes && c.Row.Kind != decode.Object {
				t.Errorf("the row is %s", c.Row.Kind)
			}
			for _, v := range []decode.Value{c.Row, c.Before, c.Source, c.KeyNames} {
				if _, err := new(decode.Decoder).JSON(v.Content()); v.Kind >= decode.Array && err != nil && !strings.Contains(err.Error(), "nested") {
					t.Errorf("%q is %v", v.Content(), err)
				}
			}
		}
		// What came before must not matter.
		for _, earlier := range all {
			if earlier.envelope == name {
				earlier.load(&used, true)
				_ = used.Open()
			}
		}
		s.load(&c, true)
		s.load(&used, true)
		if got, want := fmt.Sprint(events(&used)), fmt.Sprint(events(&c)); got != want {
			t.Errorf("after other records it is %s, and else %s", got, want)
		}
	})
}
