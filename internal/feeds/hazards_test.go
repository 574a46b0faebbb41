package feeds

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func newRouter(t *testing.T, sql string, routes ...spec.Route) *route.Router {
	t.Helper()
	pool := stacktest.Pool(t, stacktest.Database(t))
	must(pool.Exec(t.Context(), sql))
	return must(route.New(routes, pool, slog.New(slog.DiscardHandler)))
}

func TestAForeignKeyBetweenTopicsIsAHazard(t *testing.T) {
	t.Parallel()
	router := newRouter(t, `create schema shop; create table shop.a(id int primary key);
		create table shop.between(id int primary key references shop.a); create table shop.b(a int references shop.between)`,
		spec.Route{Topic: "in", Table: "a"}, spec.Route{Topic: "in", Table: "b"}, spec.Route{Topic: "in", Table: "missing"}, spec.Route{Topic: "other", Table: "b"})
	wantError(t, router.Start(t.Context()), "does not exist")
	for _, c := range []struct {
		role   string
		topics map[string]int
		want   int
	}{
		{"origin", map[string]int{"in": 1, "other": 1}, 1},
		{"origin", map[string]int{"in": 1}, 0},
		{"replica", map[string]int{"in": 1, "other": 1}, 0},
	} {
		router.Settings = map[string]string{"search_path": "shop", "session_replication_role": c.role}
		hazards, err := Hazards(t.Context(), router, "g", c.topics)
		if err != nil || len(hazards) != c.want || c.want > 0 && !strings.Contains(hazards[0].Problem, `from b, which topic "other" fills, to a,`) {
			t.Errorf("as %s with %v: got %q and %v", c.role, c.topics, hazards, err)
		}
	}
}

func TestAForeignKeyWithinAPatternIsAHazardOnceForAllItsTopics(t *testing.T) {
	t.Parallel()
	router := newRouter(t, `create table a(id int primary key); create table b(a int references a)`,
		spec.Route{TopicPattern: "x.", Table: "a"}, spec.Route{TopicPattern: "x.", Table: "b"})
	if hazards, err := Hazards(t.Context(), router, "g", map[string]int{"x1": 1, "x2": 1, "x3": 1}); err != nil || len(hazards) != 1 {
		t.Errorf("got %q and %v", hazards, err)
	}
}
