# Each check lists every alert that fires at that time.
# Run from alerts/: promtool test rules tests/*.yml
rule_files: [../collector.rules.yml, ../agent.rules.yml]
evaluation_interval: 15s
tests:
  - name: shards that see one storm raise one alert, which lasts until the last of them resolves
    interval: 15s
    input_series:
      - series: stormgauge_incident_active{root_cause="db", severity="warning", instance="a"}
        values: 1x8 stale
      - series: stormgauge_incident_active{root_cause="db", severity="critical", instance="b"}
        values: _x4 1x8 stale
      - series: stormgauge_incident_active{root_cause="db", severity="critical", instance="c"}
        values: _x4 1x12 stale
    promql_expr_test:
      - expr: &firing count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30s
        exp_samples:
          - { labels: '{alertname="RetryStorm", root_cause="db", severity="warning"}', value: 1 }
      - expr: *firing
        eval_time: 90s
        exp_samples:
          - { labels: '{alertname="RetryStorm", root_cause="db", severity="critical"}', value: 1 }
      - expr: *firing
        eval_time: 3m45s
        exp_samples:
          - { labels: '{alertname="RetryStorm", root_cause="db", severity="critical"}', value: 1 }
      - expr: *firing
        eval_time: 5m
        exp_samples: []

  - name: a storm on three edges is one alert, for the deepest callee
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="gateway", callee="orders", instance="a"}
        values: 0+40x20
      - series: stormgauge_edge_extra_attempts_total{caller="gateway", callee="orders", instance="a"}
        values: 0+30x20
      - series: stormgauge_edge_failures_total{caller="gateway", callee="orders", instance="a"}
        values: 0+40x20
      - series: stormgauge_edge_attempts_total{caller="orders", callee="inventory", instance="a"}
        values: 0+160x20
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="inventory", instance="a"}
        values: 0+150x20
      - series: stormgauge_edge_failures_total{caller="orders", callee="inventory", instance="a"}
        values: 0+160x20
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+640x20
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+630x20
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: 0+640x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="RetryStormOnEdges", root_cause="db", severity="critical"}', value: 1 }

  - name: shards that each see too little add up to a storm
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="orders", callee="db", instance="a"}
        values: 0+4x20
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="db", instance="a"}
        values: 0+3x20
      - series: stormgauge_edge_failures_total{caller="orders", callee="db", instance="a"}
        values: 0+4x20
      - series: stormgauge_edge_attempts_total{caller="orders", callee="db", instance="b"}
        values: 0+4x20
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="db", instance="b"}
        values: 0+3x20
      - series: stormgauge_edge_failures_total{caller="orders", callee="db", instance="b"}
        values: 0+4x20
      - series: stormgauge_edge_attempts_total{caller="orders", callee="db", instance="c"}
        values: 0+4x20
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="db", instance="c"}
        values: 0+3x20
      - series: stormgauge_edge_failures_total{caller="orders", callee="db", instance="c"}
        values: 0+4x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="RetryStormOnEdges", root_cause="db", severity="critical"}', value: 1 }

  - name: one such shard alone is low traffic, and no storm
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="orders", callee="db", instance="a"}
        values: 0+4x20
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="db", instance="a"}
        values: 0+3x20
      - series: stormgauge_edge_failures_total{caller="orders", callee="db", instance="a"}
        values: 0+4x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []

  - name: one 64× request a minute is no storm
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+16x20
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+15.75x20
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: 0+16x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []

  - name: a brownout that retries hide is no storm
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+500x20
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+200x20
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: 0+200x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []

  - name: an outage with no retries is no storm
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+500x20
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+0x20
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: 0+500x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []

  - name: a storm that agents contain is no storm
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+60x20
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+40x20
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: 0+60x20
      - series: stormgauge_edge_denied_total{caller="inventory", callee="db", instance="a"}
        values: 0+200x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []

  - name: a burst that a series is born with counts
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: _x8 640x12
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: _x8 630x12
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: _x8 640x12
      - series: up{instance="a"}
        values: 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 2m30s
        exp_samples:
          - { labels: '{alertname="RetryStormOnEdges", root_cause="db", severity="critical"}', value: 1 }
      - expr: *firing
        eval_time: 4m
        exp_samples: []

  - name: the old totals of a target that is new to Prometheus do not count
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: _x8 640x12
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: _x8 630x12
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: _x8 640x12
      - series: up{instance="a"}
        values: _x8 1x12
    promql_expr_test:
      - expr: *firing
        eval_time: 2m30s
        exp_samples: []

  - name: old totals do not count after failed scrapes either
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 640x8 stale _x6 640x8
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 630x8 stale _x6 630x8
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: 640x8 stale _x6 640x8
      - series: up{instance="a"}
        values: 1x8 0x6 1x8
    promql_expr_test:
      - expr: *firing
        eval_time: 4m30s
        exp_samples: []

  - name: counters that lag behind a resolved incident raise no second alert
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+640x8
      - series: stormgauge_edge_extra_attempts_total{caller="inventory", callee="db", instance="a"}
        values: 0+630x8
      - series: stormgauge_edge_failures_total{caller="inventory", callee="db", instance="a"}
        values: 0+640x8
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0+160x8
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 0+480x8
      - series: stormgauge_incident_active{root_cause="db", severity="critical", instance="a"}
        values: 1x4 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="RetryStorm", root_cause="db", severity="critical"}', value: 1 }
      - expr: *firing
        eval_time: 2m
        exp_samples: []

  - name: agents show a storm of which the collector samples 1%
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="orders", callee="db", instance="a"}
        values: 0+6x20
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="db", instance="a"}
        values: 0+4.5x20
      - series: stormgauge_edge_failures_total{caller="orders", callee="db", instance="a"}
        values: 0+6x20
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0+150x20
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 0+450x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m30s
        exp_samples:
          - {
              labels: '{alertname="RetryStormAtAgents", service="orders", dependency="db", severity="critical"}',
              value: 1,
            }
