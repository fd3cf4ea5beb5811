# For the OpenTelemetry Collector's contrib or k8s build. It sends all spans of a trace to the same
# stormgauge collector, which is what lets their counts be summed.
receivers:
  otlp:
    protocols:
      grpc: { endpoint: "0.0.0.0:4317", auth: { authenticator: bearertokenauth } }
      http: { endpoint: "0.0.0.0:4318", auth: { authenticator: bearertokenauth } }

processors:
  memory_limiter: { check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20 }
  # Routing splits each batch among the collectors, and a span costs them far more in a tiny request.
  batch: { timeout: 500ms, send_batch_size: 8192, send_batch_max_size: 16384 }

exporters:
  load_balancing:
    routing_key: traceID
    resolver:
      dns: { hostname: stormgauge-collector, port: "4317" }
    protocol:
      otlp:
        tls: { insecure: true }
        headers: { authorization: "Bearer ${env:STORMGAUGE_INGEST_TOKEN}" }
        # A span that is much later than this would find its trace settled.
        retry_on_failure: { initial_interval: 1s, max_interval: 5s, max_elapsed_time: 30s }
        sending_queue: { queue_size: 200 }
  # SDKs send metrics and logs to the same endpoint by default. Forward them if you want them.
  nop:

extensions:
  # The routers hold the collectors' ingest token, so they must ask for it too.
  bearertokenauth: { token: "${env:STORMGAUGE_INGEST_TOKEN}" }
  health_check: { endpoint: "0.0.0.0:13133" }

service:
  extensions: [bearertokenauth, health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [load_balancing]
    metrics: { receivers: [otlp], exporters: [nop] }
    logs: { receivers: [otlp], exporters: [nop] }
