package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestWordsAreCountedAcrossRecordsInLowerCase(t *testing.T) {
	got, err := countWords([]sink.Record{{Value: []byte("To be, or not to\x00be")}, {}, {Value: []byte("ÉTÉ 42: be!")}})
	want := map[string]int64{"to": 2, "be": 3, "or": 1, "not": 1, "été": 1, "42": 1}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v and error %v, want %v", got, err, want)
	}
}

func TestHandlerRejectsWhatIsNotTextBeforeItWrites(t *testing.T) {
	err := addWords(t.Context(), nil, []sink.Record{{Value: []byte("fine")}, {Value: []byte{0xff}}})
	if !errors.Is(err, errNotText) {
		t.Errorf("got %v, want %v", err, errNotText)
	}
}

func TestCountsAreExactAfterAStopAndARestart(t *testing.T) {
	url, topic := stacktest.Database(t), stacktest.Topic(t, 4, nil)
	pool := stacktest.Pool(t, url)
	args := []string{"-brokers", stacktest.Brokers(t), "-topic", topic, "-group", topic, "-postgres", url}
	produce := func(n int, line string) {
		messages := make([]stacktest.Message, n)
		for i := range messages {
			messages[i] = stacktest.Message{Partition: int32(i % 4), Value: []byte(line)}
		}
		stacktest.Produce(t, topic, messages...)
	}

	produce(20000, "the cat and the hat")
	produce(1, "the \xff")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error, 1)
	go func() { done <- run(ctx, args) }()
	stacktest.Eventually(t, "the first counts", func() bool {
		var some bool
		err := pool.QueryRow(ctx, "SELECT EXISTS (TABLE word_counts)").Scan(&some)
		return err == nil && some || len(done) > 0
	})
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}

	produce(1000, "The end")
	if err := run(t.Context(), append(args, "-until-caught-up")); err != nil {
		t.Fatal(err)
	}
	got := stacktest.Rows(t, pool, "TABLE word_counts UNION ALL SELECT '(dead letters)', count(*) FROM lockstep.dead_letters ORDER BY 1")
	want := []string{"(dead letters) | 1", "and | 20000", "cat | 20000", "end | 1000", "hat | 20000", "the | 41000"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
