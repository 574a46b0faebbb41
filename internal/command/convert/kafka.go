package convert

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/command/yamltext"
)

const overridePrefix = "consumer.override."

// consumer returns a setting of the connector's consumer, and its key as listed.
func (c *conversion) consumer(name string) (text, key string) {
	if c.connector.has(overridePrefix+name) || !c.worker.has("consumer."+name) {
		return c.connector.get(overridePrefix + name), overridePrefix + name
	}
	return c.worker.get("consumer." + name), c.worker.label + "consumer." + name
}

var (
	notInGroup = regexp.MustCompile(`[^\pL\pM\pN_.-]+`)
	// listener is the PLAINTEXT:// before a broker, which Java's client passes over and librdkafka heeds.
	listener = regexp.MustCompile(`\w+://`)
)

// kafka returns Lockstep's own group, and the section kafka.
func (c *conversion) kafka(brokers string) (group string, section yamltext.Map) {
	name := c.get("name")
	from, _ := c.consumer("group.id")
	meaning := "the connector's consumer group, which is connect-NAME unless it was overridden"
	if c.dialect == cloud {
		meaning = "the connector's consumer group: connect- and its id, as in connect-lcc-abc123"
	} else if from == "" && name != "" {
		from = "connect-" + name
	}
	if len(from) > 255 || yamltext.OneLine(from) != from {
		from = ""
	}
	group = "lockstep-" + notInGroup.ReplaceAllString(cmp.Or(name, "sink"), "-")
	if group = strings.ToValidUTF8(group[:min(len(group), 200)], ""); group == from {
		group += "-2"
	}
	if name == "" {
		c.note("name", "is not set, so give group a name that no other sink has")
	}

	own, _ := c.consumer("bootstrap.servers")
	brokers = listener.ReplaceAllString(cmp.Or(brokers, own, c.connector.get("kafka.endpoint"), c.worker.get("bootstrap.servers")), "")
	if strings.ContainsAny(brokers, "@$") || len(splitList(brokers)) == 0 {
		brokers = ""
	}
	section.Set("brokers", c.textOr(brokers, "KAFKA_BROKERS", "the brokers, as host:port; --worker or --brokers would fill them in"))
	var start yamltext.Map
	start.Add("group", yamltext.Scalar(c.textOr(from, "CONNECT_GROUP", meaning)))
	section.Nest("start_from", start)
	if mechanism, key := c.consumer("sasl.mechanism"); mechanism == "OAUTHBEARER" && c.dialect != cloud {
		section.Add("token_command", yamltext.List{c.variable("KAFKA_TOKEN_COMMAND", "a program that prints an OAUTHBEARER token")})
		c.note(key, "is OAUTHBEARER, whose token Java's login handler fetched: kafka.token_command must now print it")
	}
	section.Nest("properties", c.security())

	if reset, key := c.consumer("auto.offset.reset"); reset != "" && !strings.EqualFold(reset, "earliest") {
		c.note(key, "a partition for which the connector's group has no offset begins at its earliest record")
	}
	if level, key := c.consumer("isolation.level"); !strings.EqualFold(level, "read_committed") {
		c.note(key, "the connector also stored the records of aborted transactions, and Lockstep does not")
	}
	return group, section
}

// security translates the Java client's settings to librdkafka's.
func (c *conversion) security() (properties yamltext.Map) {
	if c.dialect == cloud {
		for _, key := range []string{"kafka.auth.mode", "kafka.api.key", "kafka.api.secret", "kafka.service.account.id"} {
			c.connector.get(key)
		}
		properties.Set("security.protocol", "SASL_SSL")
		properties.Set("sasl.mechanism", "PLAIN")
		properties.Set("sasl.username", c.variable("KAFKA_USERNAME", "an API key for the cluster"))
		properties.Set("sasl.password", c.variable("KAFKA_PASSWORD", "that key's secret"))
		return properties
	}
	value := func(name string) string { text, _ := c.consumer(name); return text }
	protocol := strings.ToUpper(value("security.protocol"))
	switch protocol {
	case "", "PLAINTEXT":
	case "SSL", "SASL_SSL", "SASL_PLAINTEXT":
		properties.Set("security.protocol", protocol)
	default:
		properties.Set("security.protocol", c.variable("KAFKA_SECURITY_PROTOCOL", "the consumer's security.protocol"))
	}
	if len(c.worker.values) == 0 && protocol == "" {
		c.note(overridePrefix+"security.protocol", "if the worker's config sets TLS or SASL, convert again with --worker")
	}

	jaas, jaasKey := c.consumer("sasl.jaas.config")
	switch mechanism, key := c.consumer("sasl.mechanism"); {
	case mechanism == "PLAIN", mechanism == "SCRAM-SHA-256", mechanism == "SCRAM-SHA-512":
		properties.Set("sasl.mechanism", mechanism)
		properties.Set("sasl.username", c.textOr(jaasUser(jaas), "KAFKA_USERNAME", "the user in sasl.jaas.config"))
		properties.Set("sasl.password", c.variable("KAFKA_PASSWORD", "the password in sasl.jaas.config"))
	case mechanism == "OAUTHBEARER":
		properties.Set("sasl.mechanism", mechanism)
		if jaas != "" {
			c.note(jaasKey, "is not carried over: its client and secret are for kafka.token_command, and its extensions for sasl.oauthbearer.extensions")
		}
	case mechanism+jaas != "" || strings.HasPrefix(protocol, "SASL"):
		c.note(key, "is not set to PLAIN, SCRAM or OAUTHBEARER: set the login under kafka.properties")
		if jaas != "" {
			c.note(jaasKey, "is carried over only with a sasl.mechanism of PLAIN or SCRAM")
		}
	}

	if store := value("ssl.truststore.location"); store+value("ssl.truststore.certificates") != "" {
		if !strings.EqualFold(value("ssl.truststore.type"), "PEM") {
			store = ""
		}
		properties.Set("ssl.ca.location", c.textOr(store, "KAFKA_CA_FILE", "a PEM file of the truststore's certificates"))
	}
	if value("ssl.keystore.location")+value("ssl.keystore.key")+value("ssl.keystore.certificate.chain") != "" {
		properties.Set("ssl.certificate.location", c.variable("KAFKA_CERTIFICATE_FILE", "a PEM file of the keystore's certificate"))
		properties.Set("ssl.key.location", c.variable("KAFKA_KEY_FILE", "a PEM file of the keystore's key"))
		if value("ssl.key.password")+value("ssl.keystore.password") != "" {
			properties.Set("ssl.key.password", c.variable("KAFKA_KEY_PASSWORD", "the password of that key, or nothing"))
		}
	}
	const check = "ssl.endpoint.identification.algorithm"
	if value(check) == "" && (c.connector.has(overridePrefix+check) || c.worker.has("consumer."+check)) {
		properties.Set(check, "none")
	}
	return properties
}

var jaasOption = regexp.MustCompile(`(\w+)\s*=\s*("(?:\\.|[^"\\])*"|'[^']*'|[^\s;]+)`)

// jaasUser returns the user of a JAAS line, or nothing if that is in doubt.
func jaasUser(jaas string) string {
	for _, option := range jaasOption.FindAllStringSubmatch(jaas, -1) {
		if user := strings.Trim(option[2], `"'`); option[1] == "username" && !strings.ContainsAny(user, "\\= \t") {
			return user
		}
	}
	return ""
}
