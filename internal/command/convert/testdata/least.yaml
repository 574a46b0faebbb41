# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_BROKERS: the brokers, as host:port; --worker or --brokers would fill them in
#   - CONNECT_GROUP: the connector's consumer group, which is connect-NAME unless it was overridden
#   - DATABASE_URL: the database, as postgres://USER@HOST:5432/DATABASE
#   - VALUE_FORMAT: json, avro or protobuf, as the worker's value.converter says; --worker would fill it in
#
# Not carried over, or different:
#   - name: is not set, so give group a name that no other sink has
#   - consumer.override.security.protocol: if the worker's config sets TLS or SASL, convert again with
#     --worker
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - connection.url: is not a plain jdbc:postgresql: URL, so its user and parameters, such as a schema,
#     belong in DATABASE_URL
#   - value.converter: is not set; for Avro or Protobuf, add schema_registry
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it

group: lockstep-sink
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: ${CONNECT_GROUP}
postgres:
  url: ${DATABASE_URL}
routes:
  - topic: orders
    table: orders
    format: ${VALUE_FORMAT}
    mode: insert
    unknown_fields: reject
