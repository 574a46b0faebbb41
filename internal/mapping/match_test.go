package mapping

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

func TestMatchComparesAsPeopleExpect(t *testing.T) {
	for _, c := range []struct {
		choice  string
		yes, no []string
	}{
		{`1`, []string{`1`, `1.0`, `"1"`, `10e-1`, `"1.00"`}, []string{`10`, `-1`, `0.1`, `"01"`, `true`, `[1]`, `null`}},
		{`"1"`, []string{`1`, `1.0`, `"1"`, `"\u0031"`}, []string{`"1.0"`, `" 1"`}},
		{`0`, []string{`-0.0`, `0e5`}, []string{`""`, `false`}},
		{`9007199254740993`, []string{`9007199254740993.0`}, []string{`9007199254740992`}},
		{`true`, []string{`true`, `"true"`}, []string{`1`, `"TRUE"`}},
		{`null`, []string{`null`}, []string{`"null"`, `""`, `{}`}},
	} {
		condition := must(newCondition(nil, []string{c.choice}))
		for want, values := range map[bool][]string{true: c.yes, false: c.no} {
			for _, text := range values {
				if v := must(new(decode.Decoder).JSON([]byte(text))); condition.admits(&v) != want {
					t.Errorf("%s admits %s: want %v", c.choice, text, want)
				}
			}
		}
	}
}
