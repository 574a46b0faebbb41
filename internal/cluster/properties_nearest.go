package cluster

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// usualProperties are those that a misspelt name is compared with, since the
// client gives no list of its own.
var usualProperties = strings.Fields(`
	security.protocol sasl.mechanism sasl.mechanisms sasl.username sasl.password
	sasl.oauthbearer.method sasl.oauthbearer.client.id sasl.oauthbearer.client.secret
	sasl.oauthbearer.scope sasl.oauthbearer.extensions sasl.oauthbearer.token.endpoint.url
	ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem
	ssl.key.password ssl.keystore.location ssl.keystore.password ssl.endpoint.identification.algorithm
	enable.ssl.certificate.verification client.id client.rack debug broker.address.family
	group.instance.id group.protocol partition.assignment.strategy
	session.timeout.ms heartbeat.interval.ms max.poll.interval.ms socket.timeout.ms
	fetch.min.bytes fetch.max.bytes fetch.wait.max.ms max.partition.fetch.bytes
	message.max.bytes receive.message.max.bytes queued.min.messages queued.max.messages.kbytes
	reconnect.backoff.ms reconnect.backoff.max.ms topic.metadata.refresh.interval.ms`)

// propertyHint says what to do about a property that the client does not know.
func propertyHint(name string) string {
	// This is the Java client's name for it. By spelling alone, another property would be
	// suggested.
	if name == "fetch.max.wait.ms" {
		return `did you mean "fetch.wait.max.ms"?`
	}
	hint, least := "the names are librdkafka's, and not all of Java's exist", 4
	name = strings.NewReplacer("_", ".", "-", ".").Replace(strings.ToLower(name))
	for _, usual := range usualProperties {
		if d := levenshtein.Distance(name, usual, nil); d < least {
			hint, least = fmt.Sprintf("did you mean %q?", usual), d
		}
	}
	return hint
}
