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
#   - topics.regex: a topic with a capital, a dot or a - in the part that varies may get another table than it
#     had: give each such topic a route of its own

group: lockstep-unwrap-log
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-unwrap-log
postgres:
  url: postgres://db/shop
routes:
  - topic_pattern: '(eu|us)_(\w+)'
    table: '{1}.{2}'
    envelope: debezium
    on_truncate: ignore
    mode: insert
    match:
      op: [r, c, u]
    columns:
      __op: op
    unknown_fields: reject
