# Source: chart/templates/connect.yaml
---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: hunter2}
---
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnect
metadata:
  name: main
  annotations: {strimzi.io/use-connector-resources: "true"}
spec:
  replicas: 3
  bootstrapServers: main-kafka-bootstrap:9093
  tls:
    trustedCertificates: [{secretName: main-cluster-ca-cert, pattern: "*.crt"}]
  authentication:
    type: scram-sha-512
    username: connect
    passwordSecret: {secretName: connect, password: password}
  config:
    config.providers: secrets
    offset.storage.replication.factor: -1
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata: {name: source, labels: {strimzi.io/cluster: main}}
spec:
  class: io.debezium.connector.postgresql.PostgresConnector
  config: {database.password: hunter2}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata:
  name: orders
  labels:
    strimzi.io/cluster: main
    replicas: 3
spec:
  class: io.confluent.connect.jdbc.JdbcSinkConnector
  tasksMax: 4
  autoRestart: {enabled: true}
  state: running
  config:
    <<: {batch.size: 500}
    topics: >-
      orders,
      refunds
    connection.url: jdbc:postgresql://db:5432/shop # the primary
    connection.user: ${secrets:kafka/db:user}
    connection.password: "${secrets:kafka/db:hunter2}"
    insert.mode: upsert
    pk.mode: record_value
    pk.fields: [shop, id]
    auto.create: &on yes
    auto.evolve: *on
    db.timezone:
status:
  conditions: [{type: Ready, status: "True"}]
