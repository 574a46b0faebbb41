# A sink with a Kafka and a PostgreSQL of its own, to try it out. In a clone:
#
#   cd configs/deploy
#   docker compose up --build -d
#   echo '{"id": 1, "total": 9.50}' | docker compose exec -T kafka \
#     /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server localhost:9092 --topic orders
#   docker compose exec postgres psql -U postgres -c 'table orders'
#
# The sink's page is at http://localhost:9464.
services:
  sink:
    build: ../..
    image: lockstep
    environment:
      KAFKA_BROKERS: kafka:9092
      DATABASE_URL: postgres://postgres@postgres/postgres
      PGPASSWORD: example
      HTTP_LISTEN: ":9464"
    volumes:
      - ./sink.yaml:/etc/lockstep/sink.yaml:ro
    ports:
      - 127.0.0.1:9464:9464
    read_only: true
    # The sink waits for both servers by itself, and takes up to 25 seconds to stop.
    stop_grace_period: 30s
    restart: on-failure:5

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

  postgres:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: example
