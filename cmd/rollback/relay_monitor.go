package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/relay/server/metrics"
)

// serveMonitor returns the URL of the metrics and probes, and a function that
// stops listening.
func serveMonitor(address string, relay *server.Server, logger *slog.Logger) (url string, stop func(), err error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(relay), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		relay.Stats() // takes the lock that every packet needs, so a relay that hangs fails the probe
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := relay.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("cannot listen for metrics: %w", err)
	}
	return "http://" + listener.Addr().String(), serveHTTP(listener, mux, logger), nil
}

// serveHTTP returns a function that stops it.
func serveHTTP(listener net.Listener, handler http.Handler, logger *slog.Logger) (stop func()) {
	web := &http.Server{
		Handler: handler, ReadTimeout: 5 * time.Second, WriteTimeout: 5 * time.Second, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug), // its lines name clients' addresses
	}
	web.SetKeepAlivesEnabled(false)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("a listener failed", "address", listener.Addr(), "error", err)
		}
	}()
	return func() { _ = web.Close(); <-done }
}
