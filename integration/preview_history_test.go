package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestPreviewShowsEachChangesTimeInAHistoryThatIsYetToBeCreated(t *testing.T) {
	t.Parallel()
	config := writeConfig(t, fmt.Sprintf(`
postgres: {url: %q}
routes: [{topic: plans, envelope: maxwell, mode: history, key_columns: id, create_table: true}]`, stacktest.Database(t)))
	p := newSink(t, "preview", "-c", config, "--file", "-")
	p.cmd.Stdin = strings.NewReader(`{"table":"t","type":"insert","ts":1,"data":{"id":1}}
{"table":"t","type":"delete","ts":2,"data":{"id":1}}`)
	p.start().expect(0, `(?s)create table plans: "id" numeric, "valid_from" timestamptz, "valid_to" timestamptz
  history plans
.*?valid_from  1970-01-01 00:00:01\+00
line 2
  delete plans
.*?valid_from  1970-01-01 00:00:02\+00
.*ends the open version`)
}

func TestPreviewSaysWhyAHistoryPassesADebeziumTombstoneOver(t *testing.T) {
	t.Parallel()
	config := writeConfig(t, fmt.Sprintf(`
postgres: {url: %q}
routes: [{topic: plans, envelope: debezium, mode: history, key_columns: id, create_table: true}]`, stacktest.Database(t)))
	p := newSink(t, "preview", "-c", config, "--file", "-", "--key-separator", "|")
	p.cmd.Stdin = strings.NewReader(`{"id":1}|{"op":"c","after":{"id":1},"source":{"connector":"postgresql","ts_ms":1}}
{"id":1}|`)
	p.start().expect(0, `the tombstone is passed over, since only the delete event before it has the time`)
}
