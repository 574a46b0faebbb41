# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# NOT CONVERTED. Until these are mended, this config writes other rows than the connector did:
#   - transforms.mask: MaskField has no counterpart, so these fields are skipped: ssn; const gives a column a
#     fixed value
#   - transforms.own: com.example.Encrypt$Value has no counterpart, and was left out
#   - transforms.daily: org.apache.kafka.connect.transforms.TimestampRouter has no counterpart, and was left
#     out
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
#   - fields.whitelist: a field fills any column of its name, so skip in columns each column of the table but
#     id
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#   - transforms: ssn is skipped; if the table has no such column, remove that entry from columns
#   - transforms.daily.type: belongs to transforms.daily, which is not wholly converted
#   - transforms.mask.fields: belongs to transforms.mask, which is not wholly converted
#   - transforms.mask.replacement: belongs to transforms.mask, which is not wholly converted
#   - transforms.mask.type: belongs to transforms.mask, which is not wholly converted
#   - transforms.own.secret: belongs to transforms.own, which is not wholly converted
#   - transforms.own.type: belongs to transforms.own, which is not wholly converted

group: lockstep-unconverted-transforms
on_bad_record: stop
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: connect-unconverted-transforms
postgres:
  url: postgres://db/shop
routes:
  - topic: people
    table: people
    mode: insert
    columns:
      ssn: skip
