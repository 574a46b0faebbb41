package route

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestWhatFindsNothingIsLoggedOnceWhenThatMeansSomething(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tries int
		later time.Duration
		last  bool
		want  int
	}{
		"too soon":   {enoughTries - 1, enoughTime - 1, false, 0},
		"many tries": {enoughTries, 0, false, 1},
		"a minute":   {1, enoughTime, false, 1},
		"the end":    {1, 0, true, 1},
		"no record":  {0, enoughTime, true, 0},
	} {
		var log strings.Builder
		cfg := spec.Route{Topic: "in", Table: "t", Match: []spec.Condition{{Source: spec.MustSource("value.knid"), Values: []string{"1"}}}}
		router := must(New([]spec.Route{cfg}, nil, slog.New(slog.NewTextHandler(&log, nil))))
		var change record.Change
		for range c.tries {
			change.Load(&record.Record{Value: []byte(`{"kind":1}`)})
			must(router.Known[0].CountRows(&change))
		}
		for _, after := range []time.Duration{0, c.later, c.later} {
			router.logUnfound(time.Time{}.Add(after), c.last)
		}
		if got := strings.Count(log.String(), `did you mean the field \"kind\"`); got != c.want {
			t.Errorf("%s: got %q, want %d lines", name, log.String(), c.want)
		}
	}
}
