package cluster

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnUnknownPropertyGetsTheNearestName(t *testing.T) {
	for name, want := range map[string]string{
		"sasl.usrname": `"sasl.username"?`, "SECURITY_PROTOCOL": `"security.protocol"?`,
		"fetch.max.wait.ms": `"fetch.wait.max.ms"?`, "max.poll.records": "Java's",
	} {
		if err := CheckProperty(name, "1"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
	for _, name := range usualProperties {
		if err := CheckProperty(name, "?"); strings.Contains(fmt.Sprint(err), "does not exist") {
			t.Error(err)
		}
	}
}
