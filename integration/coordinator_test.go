package integration

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// librdkafka aborts the process if it finds the coordinator for a request that has timed out.
func TestACoordinatorMayComeBackAfterAQuestionTimedOut(t *testing.T) {
	t.Parallel()
	questions := map[string]func(context.Context, *cluster.Client) error{
		"offsets": func(ctx context.Context, c *cluster.Client) error {
			_, err := c.Committed(ctx, "late", nil)
			return err
		},
		"members": func(ctx context.Context, c *cluster.Client) error {
			_, err := c.Membership(ctx, "late")
			return err
		},
	}
	for name, ask := range questions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker, _, _ := strings.Cut(stacktest.Brokers(t), ",")
			proxy := stacktest.NewProxy(t, "//"+broker)
			proxy.Down()
			settings := cluster.Settings{Brokers: []string{strings.TrimPrefix(proxy.URL(), "//")}, Group: "late"}
			client, err := cluster.Open(settings, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()

			for range 2 {
				if err := ask(t.Context(), client); err == nil || !strings.Contains(err.Error(), "refused") {
					t.Fatalf("without a broker: got %v, want the refused connection", err)
				}
			}
			proxy.Up()
			stacktest.Eventually(t, "the coordinator answers", func() bool { return ask(t.Context(), client) == nil })
		})
	}
}
