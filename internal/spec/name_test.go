package spec

import (
	"strings"
	"testing"
)

func TestANameIsReadAsInSQL(t *testing.T) {
	for text, want := range map[string]string{
		`Shop.Orders`: `"shop"."orders"`, `"My Data"."a.""b"`: `"My Data"."a.""b"`, `2031_É`: `"2031_É"`,
		``: ``, `a.b.c`: ``, `t; drop table t`: ``, `"open`: ``, strings.Repeat("x", 64): ``,
	} {
		if got, err := ParseName(text); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}
