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
#   - transforms.real: a header whose value is null counts as absent, so its record is stored, where the
#     connector dropped it
#   - transforms.rename: a renamed field's column is filled only from the old name, so a record that already
#     has the new name leaves it unfilled
#   - transforms.cast: a number that is too large for the type is bad, where Java wrapped it around, and so is
#     a field that its schema calls a time
#   - auto.evolve: new tables and columns get Lockstep's types and the fields' own case, with no default and
#     no NOT NULL
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#   - insert.mode: a field that a JSON record leaves out keeps its stored value, where the connector wrote
#     NULL if the schema had the field
#   - transforms.day: a time is read whole and strictly, where Java passed over text after the format and took
#     31 February for March
#   - topics: prod.noise has no route, since a Filter drops all its records
#
# Irrelevant to the rows, and left out:
#   - transforms.old.type

group: lockstep-chain
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-chain
postgres:
  url: postgres://db/shop
routes:
  - topic: prod.orders
    table: orders
    mode: upsert
    key_columns: [order_id]
    on_delete: ignore
    match:
      'header."x.test"': null
    inputs:
      as_sent_n:
        from: value.n
        type: text
    columns:
      a: value.b
      at:
        from: value.ts
        unit: s
        type: timestamp
      at_offset: offset
      b: value.a
      kind:
        const: orders
      n:
        sql: '(case as_sent_n when ''true'' then 1 when ''false'' then 0 else trunc(as_sent_n::numeric) end)::integer'
        type: integer
      order_id: value.id
      card: skip
      id: skip
      ts: skip
    unknown_fields: add_column
  - topic: prod.refunds
    table: refunds
    mode: upsert
    key_columns: [order_id]
    on_delete: ignore
    match:
      'header."x.test"': null
    columns:
      a: value.b
      at:
        from: value.ts
        unit: s
        type: timestamp
      at_offset: offset
      b: value.a
      day:
        layout: '%d/%m/%Y'
        type: date
      kind:
        const: refunds
      order_id: value.id
      card: skip
      id: skip
      ts: skip
    unknown_fields: add_column
