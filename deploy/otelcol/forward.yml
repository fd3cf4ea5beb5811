# For an OpenTelemetry Collector that your services already send to. It passes every span on to stormgauge.
# If you sample for another backend, do that in a second pipeline, and leave this one whole.
receivers:
  otlp:
    protocols:
      grpc: { endpoint: "0.0.0.0:4317" }
      http: { endpoint: "0.0.0.0:4318" }

processors:
  # An alert can come no sooner than its spans.
  batch/stormgauge: { timeout: 500ms }

exporters:
  otlp_http/stormgauge:
    endpoint: ${env:STORMGAUGE_URL}
    headers: { authorization: "Bearer ${env:STORMGAUGE_INGEST_TOKEN}" }
    # A span that is much later than this would find its trace settled.
    retry_on_failure: { initial_interval: 1s, max_interval: 5s, max_elapsed_time: 30s }

service:
  pipelines:
    traces/stormgauge:
      receivers: [otlp]
      processors: [batch/stormgauge]
      exporters: [otlp_http/stormgauge]
