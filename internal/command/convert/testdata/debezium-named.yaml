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
#   - connector.class: the records are taken for Debezium's events; if they are plain rows, remove envelope
#     and on_truncate
#   - field.exclude.list: cost is skipped; if the table has no such column, remove that entry from columns
#   - schema.evolution: a field that has no column is logged and passed over, where the connector failed

group: lockstep-debezium-named
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-debezium-named
postgres:
  url: postgres://db/shop
routes:
  - topic: shop.public.Orders
    table: copy.shop_public_orders
    envelope: debezium
    on_truncate: ignore
    mode: upsert
    key_columns: [row-id]
    on_delete: ignore
    columns:
      row-id: header.row-id
    unknown_fields: reject
  - topic: shop.public.items
    table: copy.shop_public_items
    envelope: debezium
    on_truncate: ignore
    mode: upsert
    key_columns: [row-id]
    on_delete: ignore
    columns:
      row-id: header.row-id
      cost: skip
