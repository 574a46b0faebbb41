package deadletter

import (
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestWhatAnOldRecordCouldDo(t *testing.T) {
	others := []spec.Route{{Topic: "erasures", Table: "public.Shared", Mode: "update"}}
	for name, c := range map[string]struct {
		route spec.Route
		could string
	}{
		"insert":                      {spec.Route{}, ""},
		"insert_ignore":               {spec.Route{Mode: "insert_ignore"}, ""},
		"insert where another erases": {spec.Route{Table: "shared"}, "bring_back"},
		"insert in another schema":    {spec.Route{Table: "other.shared"}, ""},
		"insert with truncates":       {spec.Route{Mode: "insert", OnTruncate: "apply"}, "delete bring_back"},
		"upsert":                      {spec.Route{Mode: "upsert"}, "overwrite delete bring_back"},
		"replace without deletes":     {spec.Route{Mode: "replace", OnDelete: "ignore"}, "overwrite"},
		"version":                     {spec.Route{Mode: "upsert", VersionColumn: "v"}, "delete bring_back"},
		"version without deletes":     {spec.Route{Mode: "upsert", VersionColumn: "v", OnDelete: "ignore"}, ""},
		"update with a version":       {spec.Route{Mode: "update", VersionColumn: "v"}, "delete"},
		"update that marks":           {spec.Route{Mode: "update", VersionColumn: "v", OnDelete: "mark"}, "delete bring_back"},
		"sql":                         {spec.Route{Mode: "sql"}, "overwrite delete bring_back"},
	} {
		c.route.TopicPattern = "ord.*"
		risks, err := Risks(append([]spec.Route{c.route}, others...), []string{"orders", "unread"})
		var could []string
		for _, r := range risks {
			could = append(could, r.Could...)
		}
		if got := strings.Join(could, " "); got != c.could || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.could)
		}
	}
}
