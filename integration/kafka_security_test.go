package integration

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

const scramPassword = "scram-hunter2"

// securedKafka is one broker with a listener for each way in. Only a client that
// does not say who it is may do everything.
type securedKafka struct {
	*stack.Kafka
	certs stack.Certs
	admin *kafka.AdminClient
}

func startSecuredKafka(t *testing.T) *securedKafka {
	t.Helper()
	certs, err := stack.NewCerts(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	inline := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\n", `\n`)
	}
	const modules = "org.apache.kafka.common.security."
	k := &securedKafka{certs: certs, Kafka: stacktest.LocalKafka(t, stack.KafkaOptions{
		Listeners: map[string]string{"TLS": "SSL", "MUTUAL": "SSL", "SCRAM": "SASL_SSL", "OAUTH": "SASL_SSL"},
		Settings: map[string]string{
			"ssl.keystore.type":              "PEM",
			"ssl.keystore.key":               inline(certs.ServerKey),
			"ssl.keystore.certificate.chain": inline(certs.ServerCert),
			"ssl.truststore.type":            "PEM",
			"ssl.truststore.certificates":    inline(certs.CA),
			"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                    "User:ANONYMOUS",

			"listener.name.mutual.ssl.client.auth":               "required",
			"listener.name.scram.sasl.enabled.mechanisms":        "SCRAM-SHA-512",
			"listener.name.scram.scram-sha-512.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			"listener.name.oauth.sasl.enabled.mechanisms":        "OAUTHBEARER",
			"listener.name.oauth.oauthbearer.sasl.jaas.config":   modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
			// With any limit, a session also ends when its token does.
			"connections.max.reauth.ms": "3600000",
		},
	})}
	if k.admin, err = kafka.NewAdminClient(k.ClientConfig()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(k.admin.Close)
	result, err := k.admin.AlterUserScramCredentials(t.Context(), []kafka.UserScramCredentialUpsertion{{
		User: "sink", Password: []byte(scramPassword),
		ScramCredentialInfo: kafka.ScramCredentialInfo{Mechanism: kafka.ScramMechanismSHA512, Iterations: 4096},
	}}, nil)
	if err != nil || result.Errors["sink"].Code() != kafka.ErrNoError {
		t.Fatal(result, err)
	}
	return k
}

// allowRead grants what docs/kafka.md lists, on the history's topic or group.
func (k *securedKafka) allowRead(h *history, user string, resources ...kafka.ResourceType) {
	h.t.Helper()
	for _, resource := range resources {
		results, err := k.admin.CreateACLs(h.t.Context(), kafka.ACLBindings{{
			Type: resource, Name: h.topic, ResourcePatternType: kafka.ResourcePatternTypeLiteral,
			Principal: "User:" + user, Host: "*", Operation: kafka.ACLOperationRead, PermissionType: kafka.ACLPermissionTypeAllow,
		}})
		if err != nil || results[0].Error.Code() != kafka.ErrNoError {
			h.t.Fatal(results, err)
		}
	}
}

// history returns ten records that the user may read.
func (k *securedKafka) history(t *testing.T, user string) *history {
	t.Helper()
	h := newHistory(t, k.Kafka, nil)
	k.allowRead(h, user, kafka.ResourceTopic, kafka.ResourceGroup)
	h.produce(10)
	return h
}

// config logs all that the sink can, so that a secret would show.
func (k *securedKafka) config(h *history, listener, properties, keys string) string {
	return writeConfig(h.t, fmt.Sprintf(`
group: %[1]s
kafka: {brokers: [%[2]q], properties: {%[3]s}, %[4]s}
postgres: {url: %[5]q}
log: {level: debug}
routes: [{topic: %[1]s, table: t}]`, h.topic, k.Listener(listener), properties, keys, h.url))
}

// jwtHeader begins each unsecured token.
var jwtHeader = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))

// issuer is a token command whose script a test can replace.
type issuer struct {
	h   *history
	dir string
}

// play makes the command run the script, with a trace on its standard error. In
// it, `issue SUBJECT SECONDS` prints a token.
func (i issuer) play(script string) {
	i.h.t.Helper()
	draft := filepath.Join(i.dir, "draft")
	i.h.must(os.WriteFile(draft, []byte(`set -x
issue() {
	now=$(date +%s)
	echo "`+jwtHeader+`.$(printf '{"sub":"%s","iat":%s,"exp":%s}' "$1" $((now-1)) $((now+$2)) | base64 | tr -d '=\n' | tr '+/' '-_')."
	echo $((now+$2)) >> "$(dirname "$0")/expiries"
}
`+script), 0o600))
	i.h.must(os.Rename(draft, filepath.Join(i.dir, "token.sh")))
}

func (i issuer) key() string {
	return fmt.Sprintf("token_command: [sh, %q]", filepath.Join(i.dir, "token.sh"))
}

// outlive waits until each token that was issued so far has expired.
func (i issuer) outlive() {
	i.h.t.Helper()
	text, err := os.ReadFile(filepath.Join(i.dir, "expiries"))
	i.h.must(err)
	expiries := strings.Fields(string(text))
	last, err := strconv.ParseInt(expiries[len(expiries)-1], 10, 64)
	i.h.must(err)
	stacktest.Eventually(i.h.t, "the tokens have expired", func() bool { return time.Now().Unix() > last })
}

func TestKafkaWithSecurity(t *testing.T) {
	t.Parallel()
	k := startSecuredKafka(t)
	stranger, err := stack.NewCerts(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	trust := func(c stack.Certs) string { return fmt.Sprintf("ssl.ca.location: %q, ", c.CA) }
	present := func(c stack.Certs) string {
		return fmt.Sprintf("security.protocol: SSL, ssl.certificate.location: %q, ssl.key.location: %q", c.ClientCert, c.ClientKey)
	}
	scram := trust(k.certs) + "security.protocol: SASL_SSL, sasl.mechanism: SCRAM-SHA-512, sasl.username: sink, sasl.password: "
	oauth := trust(k.certs) + "security.protocol: SASL_SSL, sasl.mechanism: OAUTHBEARER"

	for _, c := range []struct{ listener, user, right, wrong, says string }{
		{"TLS", "ANONYMOUS", trust(k.certs) + "security.protocol: SSL", trust(stranger) + "security.protocol: SSL", "certificate verify failed"},
		{"MUTUAL", "CN=client", trust(k.certs) + present(k.certs), trust(k.certs) + present(stranger), "alert"},
		{"SCRAM", "sink", scram + scramPassword, scram + "wrong-hunter2", "invalid credentials"},
	} {
		t.Run(c.listener+" lets the right credentials in, and the wrong ones are named", func(t *testing.T) {
			t.Parallel()
			h := k.history(t, c.user)
			wrong := h.start(k.config(h, c.listener, c.wrong, ""))
			stacktest.Eventually(t, "a wait names the cause", func() bool {
				return regexp.MustCompile(`waiting.*` + c.says).MatchString(wrong.Stderr())
			})
			stacktest.Eventually(t, "the schema is there", func() bool { return h.rows(`select to_regclass('lockstep.gaps')`)[0] != "NULL" })
			stopCleanly(t, wrong)
			h.want("")
			right := h.start(k.config(h, c.listener, c.right, ""))
			h.awaitLast(right)
			stopCleanly(t, right)
			h.want("0-9")
			wrong.wantNoSecret("hunter2", "PRIVATE KEY")
			right.wantNoSecret("hunter2", "PRIVATE KEY")
		})
	}

	for _, protocol := range []string{"classic", "consumer"} {
		t.Run("a missing ACL is named and waited for under "+protocol, func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, k.Kafka, nil)
			h.produce(10)
			sink := h.start(k.config(h, "SCRAM", scram+scramPassword+", group.protocol: "+protocol, ""))
			sink.WaitForLog("Topic authorization failed")
			k.allowRead(h, "sink", kafka.ResourceTopic)
			sink.WaitForLog("Group authorization failed")
			k.allowRead(h, "sink", kafka.ResourceGroup)
			h.awaitLast(sink)
			h.want("0-9")
		})
	}

	t.Run("tokens are renewed, and a command that fails is waited for", func(t *testing.T) {
		t.Parallel()
		h := k.history(t, "robot")
		command := issuer{h, t.TempDir()}
		command.play("issue robot 6")
		sink := h.start(k.config(h, "OAUTH", oauth, command.key()))
		h.awaitLast(sink)
		command.outlive()
		h.produce(10)
		h.awaitLast(sink)

		command.play("issue robot 0 >&2; exit 7")
		sink.WaitForLog("kafka.token_command ended with exit status 7")
		stacktest.Eventually(t, "the broker refuses the last token", func() bool {
			return strings.Contains(sink.Stderr(), "SASL authentication error")
		})
		h.produce(10)
		command.play("issue robot 3600")
		h.awaitLast(sink)
		stopCleanly(t, sink)
		h.want("0-29")
		sink.wantNoSecret(jwtHeader)
	})

	t.Run("a token that is refused is named and replaced", func(t *testing.T) {
		t.Parallel()
		h := k.history(t, "robot")
		command := issuer{h, t.TempDir()}
		command.play(`echo '{"token": "token-hunter2", "expires_in": 3600}'`)
		config := k.config(h, "OAUTH", oauth, command.key())
		sink := h.start(config)
		sink.WaitForLog("invalid_token")
		command.play("issue robot 3600")
		h.awaitLast(sink)
		stopCleanly(t, sink)
		sink.wantNoSecret("hunter2", jwtHeader)
	})

	t.Run("a command that hangs is named, and holds up neither records nor the exit", func(t *testing.T) {
		t.Parallel()
		h := k.history(t, "robot")
		command := issuer{h, t.TempDir()}
		// The broker takes the token for an hour, while the sink wants a new one soon.
		command.play(`printf '{"token": "%s", "expires_in": 6}' "$(issue robot 3600)"`)
		sink := h.start(k.config(h, "OAUTH", oauth, command.key()))
		h.awaitLast(sink)
		command.play("sleep 600")
		sink.WaitForLog("cannot get a token for Kafka: no answer")
		h.produce(10)
		h.awaitLast(sink)
		stopCleanly(t, sink)
		h.want("0-19")
	})
}
