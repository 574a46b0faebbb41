# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - CONNECT_GROUP: the connector's consumer group: connect- and its id, as in connect-lcc-abc123
#   - KAFKA_USERNAME: an API key for the cluster
#   - KAFKA_PASSWORD: that key's secret
#   - DATABASE_PASSWORD: the database user's password, as it is
#   - SCHEMA_REGISTRY_URL: the schema registry's address
#   - SCHEMA_REGISTRY_USERNAME: the registry's user or API key
#   - SCHEMA_REGISTRY_PASSWORD: its password or secret
#
# Not carried over, or different:
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#
# Irrelevant to the rows, and left out:
#   - batch.sizes

group: lockstep-Orders-sink
on_bad_record: stop
kafka:
  brokers: broker:9092
  start_from:
    group: ${CONNECT_GROUP}
  properties:
    security.protocol: SASL_SSL
    sasl.mechanism: PLAIN
    sasl.username: ${KAFKA_USERNAME}
    sasl.password: ${KAFKA_PASSWORD}
postgres:
  url: 'postgres://app%40corp@db:5432/shop?sslmode=require'
  password: ${DATABASE_PASSWORD}
schema_registry:
  url: ${SCHEMA_REGISTRY_URL}
  username: ${SCHEMA_REGISTRY_USERNAME}
  password: ${SCHEMA_REGISTRY_PASSWORD}
routes:
  - topic: orders
    table: orders
    format: avro
    key_format: text
    mode: upsert
    key_columns: [id]
    on_delete: ignore
    columns:
      id: key
    unknown_fields: reject
