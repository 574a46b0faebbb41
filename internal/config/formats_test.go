package config

import (
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestTheKeysOfFormatsReachTheirFields(t *testing.T) {
	c := loadText(t, with(`routes:
  - {topic: t, format: avro, envelope: debezium, on_truncate: apply, placeholder: x, columns: {n: {encoding: base64, scale: 0}}}
  - {topic: t, format: protobuf, schema_file: /v.proto, message: V, key_format: protobuf, key_schema_file: k.proto, key_message: K}
schema_registry: {url: 'http://u:p%40@registry/api/'}`))
	equal(t, c.Registry, spec.Registry{URL: "http://registry/api", Username: "u", Password: "p@"})
	equal(t, c.Routes, []spec.Route{
		{
			Topic: "t", Table: "t", TimeZone: time.UTC, Format: "avro", Envelope: "debezium", Mode: "upsert", OnTruncate: "apply",
			Placeholder: "x", Columns: map[string]spec.Column{"n": {Encoding: "base64", Scale: new(0)}},
		},
		{
			Topic: "t", Table: "t", TimeZone: time.UTC, Format: "protobuf", SchemaFile: "/v.proto", Message: "V",
			KeyFormat: "protobuf", KeySchemaFile: "k.proto", KeyMessage: "K",
		},
	})
}

func TestFormatsThatCannotWorkAreRefusedWithoutTheirSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"routes: [{topic: t, format: avro}]":                                      "needs schema_registry.url, or a schema_file",
		"routes: [{topic: t, key_schema_file: k}]":                                "needs key_format avro or protobuf",
		"routes: [{topic: t, format: avro, schema_file: v, message: M}]":          "needs format: protobuf",
		"routes: [{topic: t, on_truncate: apply}]":                                "needs envelope: debezium",
		"routes: [{topic: t, format: text, envelope: debezium}]":                  "needs format json",
		"routes: [{topic: t, format: csv}]":                                       "csv.columns: is required",
		"routes: [{topic: t, csv: {columns: [a]}}]":                               "needs format: csv",
		"routes: [{topic: t, format: csv, csv: {columns: 'a,b'}}]":                "must be a list",
		"routes: [{topic: t, format: csv, csv: {columns: [a, a]}}]":               "is given twice",
		"routes: [{topic: t, format: csv, csv: {columns: [a], delimiter: '||'}}]": "must be one character",
		"schema_registry: {token: s3cret}":                                        "url: is required",
		"schema_registry: {url: 'u:s3cret@registry'}":                             "must be one URL",
		"schema_registry: {url: 'http://u:1/s3cret@registry'}":                    "must be one URL",
		"schema_registry: {url: 'http://r', password: s3cret}":                    "needs a username",
		"schema_registry: {url: 'http://r', username: u, token: s3cret}":          "cannot stand beside",
		"schema_registry: {url: 'https://r', ca_file: c.yaml}":                    "PEM",
	} {
		_, err := Load(checked(Input{File: file(t, with(text))}))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
