# One storm, one page. Replace the two receivers with your own, and keep the route and the inhibit rules.
route:
  receiver: ticket
  group_by: [alertname]
  group_wait: 1m
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # The same storm from a collector, from Prometheus and from every shard lands in one group.
    - matchers: ['alertname=~"RetryStorm.*"', 'severity="critical"']
      receiver: page
      group_by: [root_cause]
      group_wait: 10s
      group_interval: 1m
    - matchers: ['severity="critical"']
      receiver: page
    # `stormgauge collect --test-alert`
    - matchers: ['alertname="StormgaugeTest"']
      receiver: page
      group_wait: 0s

inhibit_rules:
  # The alert that knows the most about a storm speaks for the others.
  - source_matchers: ['alertname="RetryStorm"', 'severity="critical"']
    target_matchers: ['alertname="RetryStorm"', 'severity="warning"']
    equal: [root_cause]
  - source_matchers: ['alertname="RetryStorm"', 'severity="critical"']
    target_matchers: ['alertname="RetryStormOnEdges"']
  - source_matchers: ['alertname=~"RetryStorm|RetryStormOnEdges"', 'severity="critical"']
    target_matchers: ['alertname="RetryStormAtAgents"']
  # A storm's symptoms. Whoever has been paged for it needs no word of these.
  - source_matchers: ['alertname=~"RetryStorm.*"', 'severity="critical"']
    target_matchers:
      - alertname=~"RetryRatioHigh|RetryBudgetExhausted|CircuitBreaker.*|DeadlinesExhausted|HeldCallsDenied|LoadShedding|StormgaugeSpans.*|StormgaugeAlerts.*"
  - source_matchers: ['alertname="StormgaugeCollectorDown"']
    target_matchers: ['alertname=~"StormgaugeCollectorSilent|StormgaugeSpans.*"']

receivers:
  - name: page
    webhook_configs:
      - url: http://127.0.0.1:5001/page
  - name: ticket
    webhook_configs:
      - url: http://127.0.0.1:5001/ticket
