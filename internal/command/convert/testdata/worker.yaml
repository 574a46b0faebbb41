# Converted from a Kafka Connect JDBC sink. Stop the connector before this first runs.
#
# Set in the environment:
#   - KAFKA_PASSWORD: the password in sasl.jaas.config
#   - KAFKA_CA_FILE: a PEM file of the truststore's certificates
#   - KAFKA_CERTIFICATE_FILE: a PEM file of the keystore's certificate
#   - KAFKA_KEY_FILE: a PEM file of the keystore's key
#   - KAFKA_KEY_PASSWORD: the password of that key, or nothing
#   - DATABASE_PASSWORD: the database user's password, as it is
#   - SCHEMA_REGISTRY_USERNAME: the registry's user or API key
#   - SCHEMA_REGISTRY_PASSWORD: its password or secret
#
# Not carried over, or different:
#   - worker: consumer.auto.offset.reset: a partition for which the connector's group has no offset begins at
#     its earliest record
#   - replace.null.with.default: a null field is stored as NULL, where the connector may have stored its
#     schema's default
#   - value.converter: a json or jsonb column holds a string field as a JSON string, where the connector
#     parsed its text: give such a column encoding: text, and type: jsonb if the sink creates it
#   - line 9: is not carried over: the conversion does not know it, and the connector may have ignored it too
#   - consumer.override.interceptor.classes: is not carried over: the conversion does not know it, and the
#     connector may have ignored it too
#   - line 8: is not carried over: the conversion does not know it, and the connector may have ignored it too
#
# Irrelevant to the rows, and left out:
#   - value.converter.schemas.enable, worker: consumer.sasl.jaas.config, worker:
#     consumer.ssl.truststore.password, worker: group.id

group: lockstep-orders
on_bad_record: stop
kafka:
  brokers: 'k1:9093,k2:9093'
  start_from:
    group: connect-orders
  properties:
    security.protocol: SASL_SSL
    sasl.mechanism: SCRAM-SHA-512
    sasl.username: orders
    sasl.password: ${KAFKA_PASSWORD}
    ssl.ca.location: ${KAFKA_CA_FILE}
    ssl.certificate.location: ${KAFKA_CERTIFICATE_FILE}
    ssl.key.location: ${KAFKA_KEY_FILE}
    ssl.key.password: ${KAFKA_KEY_PASSWORD}
postgres:
  url: postgres://app@localhost/shop
  password: ${DATABASE_PASSWORD}
schema_registry:
  url: https://registry:8081
  username: ${SCHEMA_REGISTRY_USERNAME}
  password: ${SCHEMA_REGISTRY_PASSWORD}
routes:
  - topic: orders
    table: orders
    format: protobuf
    mode: insert
    unknown_fields: reject
