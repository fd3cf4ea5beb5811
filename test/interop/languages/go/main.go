// GET /retryablehttp?url=URL calls the URL with that retrying client. The program also plays the dependency:
// /stock answers 200 until POST /outage, and 503 from then on.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/trace"
)

func main() {
	exporter, err := otlptracegrpc.New(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithBatcher(exporter)))
	otel.SetTextMapPropagator(propagation.TraceContext{})

	client := retryablehttp.NewClient()
	client.RetryMax = 3
	client.RetryWaitMin = 20 * time.Millisecond
	client.Logger = nil
	client.HTTPClient.Transport = otelhttp.NewTransport(client.HTTPClient.Transport)

	var isDown atomic.Bool
	routes := http.NewServeMux()
	routes.HandleFunc("POST /outage", func(http.ResponseWriter, *http.Request) { isDown.Store(true) })
	stock := func(w http.ResponseWriter, _ *http.Request) {
		if isDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "{}")
	}
	routes.HandleFunc("/stock", stock)
	routes.HandleFunc("/stock/", stock)
	routes.HandleFunc("GET /retryablehttp", func(w http.ResponseWriter, r *http.Request) {
		request, err := retryablehttp.NewRequestWithContext(r.Context(), "GET", r.FormValue("url"), nil)
		if err != nil {
			log.Fatal(err)
		}
		if response, err := client.Do(request); err != nil {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			response.Body.Close()
		}
	})

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening", listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(http.Serve(listener, otelhttp.NewHandler(routes, "server")))
}
