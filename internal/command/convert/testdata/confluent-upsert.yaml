# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_BROKERS: the brokers, as host:port; --worker or --brokers would fill them in
#   - DATABASE_PASSWORD: the database user's password, as it is
#   - SCHEMA_REGISTRY_USERNAME: the registry's user or API key
#   - SCHEMA_REGISTRY_PASSWORD: its password or secret
#
# Not carried over, or different:
#   - consumer.override.security.protocol: if the worker's config sets TLS or SASL, convert again with
#     --worker
#   - consumer.override.isolation.level: the connector also stored the records of aborted transactions, and
#     Lockstep does not
#   - errors.deadletterqueue.topic.name: dead letters go to the table lockstep.dead_letters, and to no topic
#   - connection.url: has parameters (1) that are not carried over: compare it with postgres.url
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - auto.create: new tables and columns get Lockstep's types and the fields' own case, with no default and
#     no NOT NULL
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#   - db.timezone: a date, a time of day and a timestamp with no zone keep their value, where the connector
#     may have shifted them to this zone
#   - a malformed key: is not carried over: the conversion does not know it, and the connector may have
#     ignored it too
#   - vendor.token: is not carried over: the conversion does not know it, and the connector may have ignored
#     it too
#
# Irrelevant to the rows, and left out:
#   - tasks.max

group: lockstep-confluent-upsert-2
kafka:
  brokers: ${KAFKA_BROKERS}
  start_from:
    group: lockstep-confluent-upsert
postgres:
  url: 'postgres://app@db1:5433,db2/shop?search_path=sales&sslmode=verify-full'
  password: ${DATABASE_PASSWORD}
schema_registry:
  url: https://registry:8081
  username: ${SCHEMA_REGISTRY_USERNAME}
  password: ${SCHEMA_REGISTRY_PASSWORD}
routes:
  - topic: Orders
    table: '"Orders"'
    format: avro
    key_format: avro
    mode: upsert
    key_columns: [tenant, Id]
    columns:
      Id: key.Id
      tenant: key.tenant
    create_table: true
    unknown_fields: add_column
    time_zone: Europe/Paris
  - topic: crm.people
    table: crm.people
    format: avro
    key_format: avro
    mode: upsert
    key_columns: [tenant, Id]
    columns:
      Id: key.Id
      tenant: key.tenant
    create_table: true
    unknown_fields: add_column
    time_zone: Europe/Paris
  - topic: a-b
    table: '"a-b"'
    format: avro
    key_format: avro
    mode: upsert
    key_columns: [tenant, Id]
    columns:
      Id: key.Id
      tenant: key.tenant
    create_table: true
    unknown_fields: add_column
    time_zone: Europe/Paris
