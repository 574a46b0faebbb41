// Package monitor serves a running sink's metrics, probes and page.
//
// A request is answered from memory. Kafka is asked at a fixed pace and the database at
// a bounded one, each over connections that the writers do not share.
//
// A new metric goes in metrics.go. Its name is pinned in internal/testing/surface.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/sink"
)

// Options say what is served, and where.
type Options struct {
	Listen, Group, Version string

	Sink   *sink.Sink
	Router *route.Router
	// Kafka becomes the server's, which closes it, also if it cannot start.
	Kafka *cluster.Client
	// Postgres is copied, for a pool of one connection.
	Postgres *pgxpool.Config
	Log      *slog.Logger
}

// Server is the HTTP server of one sink.
type Server struct {
	Options
	began    time.Time
	stopping <-chan struct{}
	stop     context.CancelFunc
	http     *http.Server

	ends    ends
	chart   chart
	letters *letters
}

// Start serves until Close. The end of ctx means that the sink is stopping: it is
// then still live, and no longer ready.
func Start(ctx context.Context, o Options) (*Server, error) {
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		o.Kafka.Close()
		return nil, fmt.Errorf("cannot serve on http.listen: %w; give each sink of a machine an address of its own", err)
	}
	s := &Server{Options: o, began: time.Now(), stopping: ctx.Done()}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	if s.letters, err = newLetters(ctx, o.Postgres, o.Group); err != nil {
		s.stop()
		o.Kafka.Close()
		return nil, errors.Join(err, listener.Close())
	}
	s.http = &http.Server{
		Handler:        s.handler(),
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
	}
	go func() {
		defer o.Kafka.Close()
		repeat(ctx, func() { s.ends.ask(ctx, o.Kafka, o.Group, o.Sink.Status().Partitions) })
	}()
	go repeat(ctx, func() { s.chart.add(time.Now(), o.Sink.Status().Records) })
	go func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.Log.Error("the HTTP server has stopped", "cause", err)
		}
	}()
	o.Log.Info("serving metrics, probes and the page", "url", "http://"+listener.Addr().String()+"/")
	return s, nil
}

// Close ends the requests under way, and does not wait for Kafka or the database.
func (s *Server) Close() {
	s.stop()
	_ = s.http.Close() // nothing is lost with a listener that fails to close
}

func (s *Server) endpoints() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /metrics": promhttp.HandlerFor(s.metrics(s.Sink.Status), promhttp.HandlerOpts{MaxRequestsInFlight: 8}).ServeHTTP,
		"GET /livez":   func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "live") },
		"GET /readyz":  s.serveReady,
		"GET /{$}":     s.servePage,
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range s.endpoints() {
		mux.Handle(pattern, handler)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// pace is the pause between two samples, and between two questions to a server.
const pace = 2 * time.Second

func repeat(ctx context.Context, f func()) {
	for ctx.Err() == nil {
		f()
		select {
		case <-ctx.Done():
		case <-time.After(pace):
		}
	}
}
