# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_BROKERS: the brokers, as host:port; --worker or --brokers would fill them in
#   - DATABASE_URL: the database, as postgres://USER@HOST:5432/DATABASE
#   - DATABASE_PASSWORD: the database user's password, as it is
#
# Not carried over, or different:
#   - consumer.override.security.protocol: if the worker's config sets TLS or SASL, convert again with
#     --worker
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - connection.url: is not a plain jdbc:postgresql: URL, so its user and parameters, such as a schema,
#     belong in DATABASE_URL
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#   - insert.mode: a field that a JSON record leaves out keeps its stored value, where the connector wrote
#     NULL if the schema had the field

group: lockstep-aiven-mapping
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-aiven-mapping
postgres:
  url: ${DATABASE_URL}
  password: ${DATABASE_PASSWORD}
routes:
  - topic: a
    table: '"Alpha"'
    mode: update
    key_columns: [id]
    on_delete: ignore
    unknown_fields: reject
  - topic: b
    table: x.beta
    mode: update
    key_columns: [id]
    on_delete: ignore
    unknown_fields: reject
