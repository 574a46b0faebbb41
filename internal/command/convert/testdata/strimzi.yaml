# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_PASSWORD: the password in sasl.jaas.config
#   - KAFKA_CA_FILE: a PEM file of the truststore's certificates
#   - PGUSER: the database user
#   - DATABASE_PASSWORD: the database user's password, as it is
#
# Not carried over, or different:
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - auto.create: new tables and columns get Lockstep's types and the fields' own case, with no default and
#     no NOT NULL
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#   - insert.mode: a field that a JSON record leaves out keeps its stored value, where the connector wrote
#     NULL if the schema had the field
#
# Irrelevant to the rows, and left out:
#   - batch.size, spec.autoRestart, spec.state, tasks.max, worker: config.providers, worker:
#     offset.storage.replication.factor

group: lockstep-orders
on_bad_record: stop
kafka:
  brokers: main-kafka-bootstrap:9093
  start_from:
    group: connect-orders
  properties:
    security.protocol: SASL_SSL
    sasl.mechanism: SCRAM-SHA-512
    sasl.username: connect
    sasl.password: ${KAFKA_PASSWORD}
    ssl.ca.location: ${KAFKA_CA_FILE}
postgres:
  url: postgres://db:5432/shop
  password: ${DATABASE_PASSWORD}
routes:
  - topic: orders
    table: orders
    mode: upsert
    key_columns: [shop, id]
    on_delete: ignore
    create_table: true
    unknown_fields: add_column
  - topic: refunds
    table: refunds
    mode: upsert
    key_columns: [shop, id]
    on_delete: ignore
    create_table: true
    unknown_fields: add_column
