# Each check lists every alert that fires at that time.
# Run from alerts/: promtool test rules tests/*.yml
rule_files: [../collector.rules.yml, ../agent.rules.yml]
evaluation_interval: 15s
tests:
  - name: a tenth of the spans is missing
    interval: 15s
    input_series:
      - series: stormgauge_collector_spans_received_total{job="collector", instance="a"}
        values: 0+1000x32
      - series: stormgauge_collector_spans_missing_total{job="collector", instance="a"}
        values: 0+100x32
    promql_expr_test:
      - expr: &firing count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="StormgaugeSpansMissing", severity="warning"}', value: 1 }

  - name: a few missing spans at low traffic fire nothing
    interval: 15s
    input_series:
      - series: stormgauge_collector_spans_received_total{job="collector", instance="a"}
        values: 0+4x32
      - series: stormgauge_collector_spans_missing_total{job="collector", instance="a"}
        values: 0+1x32
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: []

  - name: exports are shed
    interval: 15s
    input_series:
      - series: stormgauge_collector_requests_total{job="collector", instance="a", result="shed"}
        values: 0+5x20
      - series: stormgauge_collector_requests_total{job="collector", instance="a", result="accepted"}
        values: 0+50x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="StormgaugeSpansRefused", severity="warning", result="shed"}', value: 1 }

  - name: one shard of two stops answering
    interval: 15s
    input_series:
      - series: stormgauge_collector_spans_received_total{job="collector", instance="a"}
        values: 0+9x4 stale
      - series: up{job="collector", instance="a"}
        values: 1x4 0x16
      - series: stormgauge_collector_spans_received_total{job="collector", instance="b"}
        values: 0+9x20
      - series: up{job="other", instance="z"}
        values: 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {
              labels: '{alertname="StormgaugeCollectorDown", severity="warning", job="collector", instance="a"}',
              value: 1,
            }

  - name: the last collector leaves service discovery
    interval: 15s
    input_series:
      - series: stormgauge_collector_spans_received_total{job="collector", instance="a"}
        values: 0+9x4 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="StormgaugeCollectorDown", severity="warning"}', value: 1 }

  - name: spans stop coming
    interval: 15s
    input_series:
      - series: stormgauge_collector_spans_received_total{job="collector", instance="a"}
        values: 0+9x4 36x36
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - { labels: '{alertname="StormgaugeCollectorSilent", severity="warning"}', value: 1 }

  - name: a receiver is down
    interval: 15s
    input_series:
      - series: stormgauge_collector_deliveries_pending{job="collector", instance="a", receiver="slack"}
        values: 0 1x12
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {
              labels: '{alertname="StormgaugeAlertsUndelivered", severity="critical", receiver="slack"}',
              value: 1,
            }

  - name: the disk is full
    interval: 15s
    input_series:
      - series: stormgauge_collector_store_healthy{job="collector", instance="a"}
        values: 1 0x12
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {
              labels: '{alertname="StormgaugeStoreFailing", severity="warning", job="collector", instance="a"}',
              value: 1,
            }

  - name: one rejected alert pages, though its series is born with it
    interval: 15s
    input_series:
      - series: up{job="collector", instance="a"}
        values: 1x80
      - series: stormgauge_collector_deliveries_total{job="collector", instance="a", receiver="slack", result="rejected"}
        values: _x8 1x72
      - series: stormgauge_collector_deliveries_total{job="collector", instance="a", receiver="pagerduty", result="failed"}
        values: 0x8 3x72
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {
              labels: '{alertname="StormgaugeAlertsRejected", severity="critical", receiver="slack"}',
              value: 1,
            }
      - expr: *firing
        eval_time: 13m
        exp_samples: []
