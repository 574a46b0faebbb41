package rebalance_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/lockstep-sink/lockstep/rebalance"
)

const tables = `
	CREATE TABLE IF NOT EXISTS events (value bytea);
	CREATE TABLE IF NOT EXISTS offsets (
		topic text, partition integer, next_offset bigint NOT NULL, token text NOT NULL,
		PRIMARY KEY (topic, partition))`

type key struct {
	topic     string
	partition int32
}

// claim is this member's hold on a partition, with the records not yet written.
type claim struct {
	token   string
	stored  kafka.Offset
	pending []*kafka.Message
}

// sqlStore is a rebalance.Store that writes each record's value as a row.
type sqlStore struct {
	db     *sql.DB
	claims map[key]*claim
}

// Claim writes a fresh token, which fences off any earlier owner.
func (s *sqlStore) Claim(ctx context.Context, partitions []kafka.TopicPartition) ([]kafka.TopicPartition, error) {
	var claimed []kafka.TopicPartition
	for _, tp := range partitions {
		c := &claim{token: rand.Text()}
		err := s.db.QueryRowContext(ctx, `INSERT INTO offsets VALUES ($1, $2, $3, $4)
			ON CONFLICT (topic, partition) DO UPDATE SET token = excluded.token RETURNING next_offset`,
			*tp.Topic, tp.Partition, int64(kafka.OffsetBeginning), c.token).Scan(&c.stored)
		if err != nil {
			return claimed, err
		}
		s.claims[key{*tp.Topic, tp.Partition}], tp.Offset = c, c.stored
		claimed = append(claimed, tp)
	}
	return claimed, nil
}

// Commit writes all pending records and their offsets in one transaction.
func (s *sqlStore) Commit(ctx context.Context, revoked []kafka.TopicPartition) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for k, c := range s.claims {
		if len(c.pending) == 0 {
			continue
		}
		next := c.pending[len(c.pending)-1].TopicPartition.Offset + 1
		// The fence: the row moves only if it is as this member left it.
		err := tx.QueryRowContext(ctx, `UPDATE offsets SET next_offset = $1
			WHERE topic = $2 AND partition = $3 AND token = $4 AND next_offset = $5 RETURNING next_offset`,
			int64(next), k.topic, k.partition, c.token, int64(c.stored)).Scan(&c.stored)
		if errors.Is(err, sql.ErrNoRows) {
			return errors.New("another member has claimed a partition")
		} else if err != nil {
			return err
		}
		for _, m := range c.pending {
			if _, err := tx.ExecContext(ctx, "INSERT INTO events VALUES ($1)", m.Value); err != nil {
				return err
			}
		}
		c.pending = nil // after any failure, all claims are dropped
	}
	s.Drop(revoked)
	return tx.Commit()
}

func (s *sqlStore) Drop(partitions []kafka.TopicPartition) {
	for _, tp := range partitions {
		delete(s.claims, key{*tp.Topic, tp.Partition})
	}
}

// consume copies the topic into the table until ctx ends.
func consume(ctx context.Context, db *sql.DB, brokers, topic string) (err error) {
	if _, err := db.ExecContext(ctx, tables); err != nil {
		return err
	}
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers":  brokers,
		"group.id":           topic + "-to-sql",
		"enable.auto.commit": false,
		"auto.offset.reset":  "error",
	})
	if err != nil {
		return err
	}
	store := &sqlStore{db: db, claims: map[key]*claim{}}
	listener := rebalance.SaveOffsetsOnRebalance(consumer, store)
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		err = errors.Join(err, listener.Close(ctx))
	}()
	if err := listener.Subscribe(topic); err != nil {
		return err
	}

	for buffered, committed := 0, time.Now(); ctx.Err() == nil; {
		event, err := listener.Poll(ctx, 100*time.Millisecond)
		if err != nil {
			log.Print(err) // the listener tries again
		}
		switch e := event.(type) {
		case *kafka.Message:
			c := store.claims[key{*e.TopicPartition.Topic, e.TopicPartition.Partition}]
			c.pending = append(c.pending, e)
			buffered++
		case kafka.Error:
			if e.IsFatal() || e.Code() == kafka.ErrAutoOffsetReset {
				return e
			}
			log.Print(e)
		}
		if buffered >= 1000 || buffered > 0 && time.Since(committed) > time.Second {
			if err := store.Commit(ctx, nil); err != nil {
				log.Print(err)
				listener.Reclaim()
			}
			buffered, committed = 0, time.Now()
		}
	}
	return nil
}

// A consumer that copies a topic into a table exactly once, through database/sql.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	db, err := sql.Open("pgx", "postgres://localhost/shop")
	if err != nil {
		log.Print(err)
		return
	}
	defer db.Close()
	if err := consume(ctx, db, "localhost:9092", "events"); err != nil {
		log.Print(err)
	}
}
