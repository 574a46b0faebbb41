# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_BROKERS: the brokers, as host:port; --worker or --brokers would fill them in
#   - PGUSER: the database user
#   - DATABASE_PASSWORD: the database user's password, as it is
#
# Not carried over, or different:
#   - consumer.override.security.protocol: if the worker's config sets TLS or SASL, convert again with
#     --worker
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - fields.whitelist: a field fills any column of its name, so skip in columns each column of the table but
#     Total, __connect_offset, __connect_partition, __connect_topic, id
#   - auto.create: is off, since Lockstep would also make columns for the fields that were left out
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it

group: lockstep-aiven
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-aiven
postgres:
  url: postgres://db/shop
  password: ${DATABASE_PASSWORD}
routes:
  - topic: Shop.Orders
    table: k_shop_orders
    mode: insert
    columns:
      __connect_offset: offset
      __connect_partition: partition
      __connect_topic: topic
