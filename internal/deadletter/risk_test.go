package deadletter

import (
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/config"
)

func TestWhatAnOldRecordCouldDo(t *testing.T) {
	others := []config.Route{{Topic: "erasures", Table: "public.Shared", Mode: "update"}}
	for name, c := range map[string]struct {
		route config.Route
		could string
	}{
		"insert":                      {config.Route{}, ""},
		"insert_ignore":               {config.Route{Mode: "insert_ignore"}, ""},
		"insert where another erases": {config.Route{Table: "shared"}, "bring_back"},
		"insert in another schema":    {config.Route{Table: "other.shared"}, ""},
		"insert with truncates":       {config.Route{Mode: "insert", OnTruncate: "apply"}, "delete bring_back"},
		"upsert":                      {config.Route{Mode: "upsert"}, "overwrite delete bring_back"},
		"replace without deletes":     {config.Route{Mode: "replace", OnDelete: "ignore"}, "overwrite"},
		"version":                     {config.Route{Mode: "upsert", VersionColumn: "v"}, "delete bring_back"},
		"version without deletes":     {config.Route{Mode: "upsert", VersionColumn: "v", OnDelete: "ignore"}, ""},
		"update with a version":       {config.Route{Mode: "update", VersionColumn: "v"}, "delete"},
		"update that marks":           {config.Route{Mode: "update", VersionColumn: "v", OnDelete: "mark"}, "delete bring_back"},
		"sql":                         {config.Route{Mode: "sql"}, "overwrite delete bring_back"},
	} {
		c.route.TopicPattern = "ord.*"
		risks, err := Risks(append([]config.Route{c.route}, others...), []string{"orders", "unread"})
		var could []string
		for _, r := range risks {
			could = append(could, r.Could...)
		}
		if got := strings.Join(could, " "); got != c.could || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.could)
		}
	}
}
