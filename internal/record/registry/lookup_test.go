package registry

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/registry/registrytest"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// answering serves bodies by "PATH SUBJECT". An empty one is a 403.
func answering(answers map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, known := answers[strings.TrimSpace(r.URL.Path+" "+r.URL.Query().Get("subject"))]
		if !known {
			w.WriteHeader(http.StatusNotFound)
			body = `{"error_code":40403}`
		} else if body == "" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, body)
	}
}

const avroAnswer, jsonAnswer = `{"schema":"\"int\""}`, `{"schema":"{}","schemaType":"JSON"}`

func TestOneNumberMeansASchemaInEachContext(t *testing.T) {
	c := newClient(t, spec.Registry{URL: registrytest.Serve(t, answering(map[string]string{
		"/schemas/ids/1": avroAnswer, "/schemas/ids/1 own-value": jsonAnswer, "/schemas/ids/1 denied-value": "",
	}))})
	for topic, want := range map[string]string{"own": "json", "named_otherwise": "avro", "denied": "avro"} {
		if s, err := c.Schema(t.Context(), Lookup{ID: ID{number: 1}, Topic: topic}); err != nil || string(s.Format) != want {
			t.Errorf("%s: got %v, %v, want %s", topic, s, err, want)
		}
	}
}

func TestARegistryThatLoadsBetweenTwoQuestionsGivesNoOtherContextsSchema(t *testing.T) {
	var loaded atomic.Bool
	c := newClient(t, spec.Registry{URL: registrytest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var answers map[string]string
		if loaded.Swap(true) {
			answers = map[string]string{"/schemas/ids/1": avroAnswer, "/schemas/ids/1 t-value": jsonAnswer}
		}
		answering(answers)(w, r)
	}))})
	if s, err := c.Schema(t.Context(), numbered(1)); err != nil || s.Format != "json" {
		t.Errorf("got %v, %v, want the topic's own", s, err)
	}
}

func TestReferencesAreInTheContextOfWhatRefersToThem(t *testing.T) {
	refers := func(name, subject string) string {
		return fmt.Sprintf(`"schema":"\"%s\"","references":[{"name":%[1]q,"subject":%q,"version":1}]`, name, subject)
	}
	c := newClient(t, spec.Registry{Grace: Grace, URL: registrytest.Serve(t, answering(map[string]string{
		"/schemas/ids/1 t-value":          `{"subject":":.eu:t-value",` + refers("A", "a") + `}`,
		"/schemas/ids/2 t-value":          `{` + refers("A", "a") + `}`,
		"/schemas/ids/2/versions t-value": `[{"subject":":.eu:t-value","version":2}]`,
		"/schemas/ids/3 t-value":          `{` + refers("A", "a") + `}`,
		"/subjects/:.eu:a/versions/1":     `{` + refers("A", ":.us:b") + `}`,
		"/subjects/:.us:b/versions/1":     `{` + refers("A", "c") + `}`,
		"/subjects/:.us:c/versions/1":     `{"schema":"{\"type\":\"fixed\",\"name\":\"A\",\"size\":1}"}`,
	}))})
	for _, number := range []uint32{1, 2} {
		if _, err := c.Schema(t.Context(), numbered(number)); err != nil {
			t.Error(err)
		}
	}
	if _, err := c.Schema(t.Context(), numbered(3)); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), `subject "a"`) {
		t.Errorf("a missing reference gives %v, want a wait", err)
	}
}

func TestAGUIDIsWaitedForUnlessTheRegistryShowsThatItHasNone(t *testing.T) {
	for _, c := range []struct {
		guids, numbers int // the status, or 0 for a registry's answer
		hadGUIDs, bad  bool
	}{
		{404, 0, false, true}, {405, 0, false, true}, {501, 0, false, true},
		{404, 404, false, false}, {503, 0, false, false}, {403, 0, false, false}, {404, 0, true, false},
	} {
		client := newClient(t, spec.Registry{URL: registrytest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.Contains(r.URL.Path, "/guids/01"):
				_, _ = io.WriteString(w, avroAnswer)
			case strings.Contains(r.URL.Path, "/guids/"):
				w.WriteHeader(c.guids)
			case c.numbers != 0:
				w.WriteHeader(c.numbers)
			default:
				answering(nil)(w, r)
			}
		}))})
		if c.hadGUIDs {
			if _, err := client.Schema(t.Context(), Lookup{ID: ID{isGUID: true, guid: [16]byte{1}}}); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := client.Schema(t.Context(), Lookup{ID: ID{isGUID: true}}); err == nil || errors.Is(err, ErrUnavailable) == c.bad {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
