package orders

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// Rig is a Kafka, a PostgreSQL and a freshly built sink binary.
type Rig struct {
	Kafka    *stack.Kafka
	Postgres *stack.Postgres
	Pool     *pgxpool.Pool
	// Binary is the path of the sink.
	Binary string

	dir   *stack.Dir
	sinks []*Sink
}

// Main sets up a rig, calls run, and takes the rig down. It exits with status 1
// if any of that fails. Ctrl-C cancels run's context.
func Main(options stack.PostgresOptions, run func(context.Context, *Rig) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process.
	rig := &Rig{}
	err := rig.open(ctx, options)
	if err == nil {
		err = run(ctx, rig)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err = errors.Join(err, rig.close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (r *Rig) open(ctx context.Context, options stack.PostgresOptions) (err error) {
	if r.dir, err = stack.NewDir("rig"); err != nil {
		return err
	}
	if _, err = stack.Chosen(); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Building the sink, and starting Kafka and PostgreSQL")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		r.Binary, err = stack.BuildSink(ctx, r.dir.Path)
		return err
	})
	group.Go(func() (err error) {
		r.Kafka, err = stack.StartKafka(ctx, stack.KafkaOptions{})
		return err
	})
	group.Go(func() (err error) {
		r.Postgres, err = stack.StartPostgres(ctx, options)
		return err
	})
	if err = group.Wait(); err != nil {
		return err
	}
	r.Pool, err = pgxpool.New(context.Background(), r.Postgres.URL())
	return err
}

func (r *Rig) close() (err error) {
	for _, s := range r.sinks {
		err = errors.Join(err, s.Stop(syscall.SIGKILL))
	}
	if r.Pool != nil {
		r.Pool.Close()
	}
	if r.Postgres != nil {
		err = errors.Join(err, r.Postgres.Close())
	}
	if r.Kafka != nil {
		err = errors.Join(err, r.Kafka.Close())
	}
	if r.dir != nil {
		err = errors.Join(err, r.dir.Remove())
	}
	return err
}

// Loaded returns the sum of the group's stored offsets. For a topic that starts
// at 0 and has no holes, that is how many records the sink has committed.
func (r *Rig) Loaded(ctx context.Context, group string) (n int64, err error) {
	err = r.Pool.QueryRow(ctx, "SELECT coalesce(sum(next_offset), 0) FROM lockstep.offsets WHERE consumer_group = $1", group).Scan(&n)
	// The first sink to start creates the schema and the table.
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains([]string{"3F000", "42P01"}, pgErr.Code) {
		return 0, nil
	}
	return n, err
}

// stallLimit is how long Await goes on without progress.
const stallLimit = 2 * time.Minute

// Await calls progress every 20 ms until it returns at least goal. It fails if
// progress fails, or stands still for two minutes.
func Await(ctx context.Context, goal int64, progress func() (int64, error)) error {
	last, moved := int64(0), time.Now()
	for {
		n, err := progress()
		switch {
		case err != nil || n >= goal:
			return err
		case n != last:
			last, moved = n, time.Now()
		case time.Since(moved) > stallLimit:
			return fmt.Errorf("stuck at %d of %d for %s", n, goal, stallLimit)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Commas writes a count in groups of three digits.
func Commas(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Commas(n/1000), n%1000)
}
