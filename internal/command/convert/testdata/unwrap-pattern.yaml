# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_BROKERS: the brokers, as host:port; --worker or --brokers would fill them in
#
# Not carried over, or different:
#   - consumer.override.security.protocol: if the worker's config sets TLS or SASL, convert again with
#     --worker
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - pk.mode: a key column is filled from the Kafka key only if the value has no field of its name
#   - topics.regex: a topic with a capital, a dot or a - in the part that varies may get another table than it
#     had: give each such topic a route of its own
#   - transforms: __deleted must be a boolean column, where the connector made it text; a delete sets it and
#     changes no other column

group: lockstep-unwrap-pattern
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-unwrap-pattern
postgres:
  url: postgres://db/shop
routes:
  - topic_pattern: 'shop.public.(.*)'
    table: '{1}_copy'
    envelope: debezium
    on_truncate: ignore
    mode: upsert
    key_columns: [id]
    on_delete: mark
    deleted_column: __deleted
    columns:
      __at: source.ts_ms
      __op: op
      __table: source.table
    unknown_fields: reject
