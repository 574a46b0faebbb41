# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_BROKERS: the brokers, as host:port; --worker or --brokers would fill them in
#   - DATABASE_PASSWORD: the database user's password, as it is
#
# Not carried over, or different:
#   - consumer.override.security.protocol: if the worker's config sets TLS or SASL, convert again with
#     --worker
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - connector.class: the records are taken for Debezium's events; if they are plain rows, remove envelope
#     and on_truncate
#   - primary.key.mode: a key column is filled from the Kafka key only if the value has no field of its name
#   - schema.evolution: new tables and columns get Lockstep's types and the fields' own case, with no default
#     and no NOT NULL

group: lockstep-debezium
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-debezium
postgres:
  url: postgres://app@db/shop
  password: ${DATABASE_PASSWORD}
routes:
  - topic_pattern: 'shop\.public\.(.*)'
    table: 'shop_public_{1}'
    envelope: debezium
    on_truncate: apply
    mode: upsert
    columns:
      card: skip
    create_table: true
    unknown_fields: add_column
