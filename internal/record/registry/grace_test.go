package registry

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/registry/registrytest"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// patient is a client with a grace, on a clock that the test moves.
type patient struct {
	registrytest.Registry
	t      *testing.T
	client *Client
	second int
}

func newPatient(t *testing.T) *patient {
	p := &patient{t: t}
	p.client = newClient(t, spec.Registry{URL: registrytest.Serve(t, p), Grace: Grace})
	start := time.Now()
	p.client.now = func() time.Time { return start.Add(time.Duration(p.second) * time.Second) }
	return p
}

// at asks for a schema at that second, and wants "found", "waits", "down" or "bad".
func (p *patient) at(second int, l Lookup, want string) {
	p.t.Helper()
	p.second = second
	got := "found"
	switch _, err := p.client.Schema(p.t.Context(), l); {
	case err == nil:
	case !errors.Is(err, ErrUnavailable):
		got = "bad"
	case strings.Contains(err.Error(), "may be loading"):
		got = "waits"
	default:
		got = "down"
	}
	if got != want {
		p.t.Fatalf("schema %s at second %d: got %q, want %q", l.ID, second, got, want)
	}
}

// outlast has an unknown id wait through the grace that begins at that second.
func (p *patient) outlast(second int, l Lookup) {
	p.t.Helper()
	p.at(second, l, "waits")
	p.at(second+29, l, "waits")
	p.at(second+30, l, "bad")
}

func TestEachFailoverGetsAWholeGrace(t *testing.T) {
	p := newPatient(t)
	for i, name := range []string{"first", "second"} {
		start := i * 30
		p.Empty.Store(true)
		p.at(start, named(name), "waits")
		p.at(start+28, named(name), "waits")
		p.Empty.Store(false)
		p.at(start+29, named(name), "found")
	}
}

func TestUnknownIDsShareOneGraceUntilAQuietTime(t *testing.T) {
	p := newPatient(t)
	p.at(0, named("first"), "found")
	p.outlast(0, numbered(1000))
	for i := range 10 {
		p.at(30+10*i, numbered(uint32(1001+i)), "bad")
	}
	p.outlast(151, numbered(2000))
}

func TestARecurringUnknownIDNeitherWaitsAgainNorUsesUpTheGrace(t *testing.T) {
	p := newPatient(t)
	p.outlast(0, numbered(1000))
	for _, second := range []int{35, 45, 60, 600, 615} {
		p.at(second, numbered(1000), "bad")
	}
	p.Empty.Store(true)
	p.at(616, named("first"), "waits")
}

func TestAFailoverAmidUnknownIDsShowsInASchemaThatIsGone(t *testing.T) {
	p := newPatient(t)
	p.at(0, named("first"), "found")
	p.outlast(0, numbered(1000))
	p.Empty.Store(true)
	p.outlast(31, named("second"))
	p.at(62, numbered(1001), "bad")
}

func TestAnOutageDoesNotCountTowardTheGrace(t *testing.T) {
	p := newPatient(t)
	p.Empty.Store(true)
	p.at(0, named("first"), "waits")
	p.Down.Store(true)
	p.at(3, named("first"), "down")
	p.Down.Store(false)
	p.outlast(25, named("first"))
}
