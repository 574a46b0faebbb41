package resume

import (
	"fmt"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/store"
)

// OtherGroup words the warning for a feed that another group has too. It does not
// say that rows are doubled, since one group may have begun where the other stopped.
func OtherGroup(f store.OtherFeed) (problem, remedy string) {
	does := "fills " + f.Target
	if strings.HasPrefix(f.Target, "sql ") { // a table's name would have quotes around a space
		does = fmt.Sprintf("runs the same statements (%s) on records", f.Target)
	}
	literal := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	return fmt.Sprintf("group %q also %s from topic %q, or did when it last ran, so any record that both groups read is applied twice", f.Group, does, f.Topic),
		fmt.Sprintf("check group in the config; if the other group is retired, run DELETE FROM lockstep.feeds WHERE consumer_group = %s AND topic = %s;",
			literal(f.Group), literal(f.Topic))
}
