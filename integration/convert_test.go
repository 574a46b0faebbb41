package integration

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

const convertedConnector = `{"name": %[1]q, "config": {
	"connector.class": "io.confluent.connect.jdbc.JdbcSinkConnector",
	"connection.url": "jdbc:postgresql://%[2]s?sslmode=disable&currentSchema=shop",
	"connection.user": %[3]q, "connection.password": %[4]q,
	"topics": %[1]q, "insert.mode": "upsert", "delete.enabled": true, "pk.mode": "record_key", "pk.fields": "id",
	"key.converter": "org.apache.kafka.connect.storage.StringConverter",
	"value.converter": "org.apache.kafka.connect.json.JsonConverter",
	"transforms": "route,rename,time,place",
	"transforms.route.type": "org.apache.kafka.connect.transforms.RegexRouter",
	"transforms.route.regex": "(topic)_.*", "transforms.route.replacement": "$1_Orders",
	"transforms.rename.type": "org.apache.kafka.connect.transforms.ReplaceField$Value",
	"transforms.rename.renames": "ts:at", "transforms.rename.exclude": "card",
	"transforms.time.type": "org.apache.kafka.connect.transforms.TimestampConverter$Value",
	"transforms.time.field": "at", "transforms.time.target.type": "Timestamp",
	"transforms.place.type": "org.apache.kafka.connect.transforms.InsertField$Value",
	"transforms.place.offset.field": "place", "transforms.place.static.field": "origin", "transforms.place.static.value": "${HOME}"
}}`

func TestAConvertedConnectorGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	topic, database := stacktest.Topic(t, 1, nil), stacktest.Database(t)
	pool := stacktest.Pool(t, database)
	stacktest.Rows(t, pool, `create schema shop`)
	stacktest.Rows(t, pool, `create table shop."topic_Orders" (id text primary key, at timestamp, card text, place bigint, origin text)`)
	stacktest.Rows(t, pool, `insert into shop."topic_Orders" (id) values ('a'), ('b')`)
	order := func(id string) stacktest.Message {
		return stacktest.Message{Key: []byte(id), Value: []byte(`{"schema": {"type": "struct", "fields": [{"field": "id", "type": "string"}, ` +
			`{"field": "ts", "type": "int64"}, {"field": "card", "type": "string"}]}, "payload": {"id": "z", "ts": 86400000, "card": "4111"}}`)}
	}
	stacktest.Produce(t, topic, order("a"), order("b"), order("c"), stacktest.Message{Key: []byte("b")})

	connect, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers": stacktest.Brokers(t), "group.id": "connect-" + topic, "enable.auto.commit": false,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = connect.Close() }()
	stopped := []kafka.TopicPartition{{Topic: &topic, Offset: 2, Metadata: new("the connector's")}}
	stacktest.Eventually(t, "the connector's offset is committed", func() bool {
		committed, err := connect.CommitOffsets(stopped)
		return err == nil && committed[0].Error == nil
	})

	address, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	connector := fmt.Sprintf(convertedConnector, topic, address.Host+address.Path, address.User.Username(), password)
	converted := startSink(t, "convert", writeConfig(t, connector), "--brokers", stacktest.Brokers(t))
	converted.expect(0, `start_from:\n +group: connect-`+topic)
	if !strings.Contains(converted.Stderr(), "DATABASE_PASSWORD") {
		t.Error("standard error does not name the variable")
	}

	run := newSink(t, "run", "-c", writeConfig(t, converted.Stdout()), "--until-caught-up")
	run.cmd.Env = append(run.cmd.Env, "DATABASE_PASSWORD="+password)
	run.start().expect(0, "^Caught up")
	got := stacktest.Rows(t, pool, `select concat_ws(',', id, at, card, place, origin) from shop."topic_Orders" order by id`)
	if want := []string{"a", "c,1970-01-02 00:00:00,2,${HOME}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	var after []kafka.TopicPartition
	stacktest.Eventually(t, "the connector's offset is read", func() bool {
		after, err = connect.Committed(stopped, 10_000)
		return err == nil
	})
	if after[0].Offset != 2 || after[0].Metadata == nil || *after[0].Metadata != "the connector's" {
		t.Errorf("the connector's group was changed to %v", after)
	}

	partial := startSink(t, "convert", "--json", writeConfig(t, strings.Replace(connector, "InsertField", "HeaderFrom", 1)))
	partial.expect(4, `^\{"config":"# .*NOT CONVERTED.*"unconverted":\[\{"key":"transforms.place","message":"\S+HeaderFrom`)
	if !json.Valid([]byte(partial.Stdout())) || !strings.Contains(partial.Stderr(), "transforms.place: org.") {
		t.Error("want one JSON object, and the transform named on standard error")
	}
	if strings.Contains(converted.Stdout()+converted.Stderr()+partial.Stdout()+partial.Stderr(), password) {
		t.Error("the password is in the output")
	}
	startSink(t, "convert", writeConfig(t, "{")).expect(2, "^$")
}
