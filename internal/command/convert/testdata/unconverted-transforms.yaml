# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# NOT CONVERTED. Until these are mended, this config writes other rows than the connector did:
#   - transforms.mask.replacement: comes from a config provider: put its value in the file, and convert again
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
#   - transforms.mask: a dead letter keeps its whole record, with these fields unmasked
#   - fields.whitelist: a field fills any column of its name, so skip in columns each column of the table but
#     id, ssn
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#   - transforms.daily.type: belongs to transforms.daily, which is not wholly converted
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
    inputs:
      as_sent_ssn:
        from: value.ssn
        type: jsonb
    columns:
      ssn:
        sql: 'case when "ssn" is null then "ssn" else (select (boxed).f1 from (select row("ssn") as boxed where false union all select jsonb_populate_record(row("ssn"), jsonb_build_object(''f1'', case jsonb_typeof(as_sent_ssn) when ''number'' then ''0'' when ''boolean'' then ''false'' else case (select typcategory from pg_catalog.pg_type, (select pg_typeof("ssn") as own) t where oid = own) when ''N'' then ''0'' when ''B'' then ''false'' when ''A'' then ''{}'' when ''D'' then to_timestamp(0)::text else '''' end end))) typed) end'
