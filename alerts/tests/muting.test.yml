# Each check lists every alert that fires at that time.
# Run from alerts/: promtool test rules tests/*.yml
rule_files: [../collector.rules.yml, ../agent.rules.yml]
evaluation_interval: 15s
tests:
  - name: an ignored edge fires nothing, whether agents know its callee by name or by address
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="orders", callee="ads"}
        values: 0+40x40
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="ads"}
        values: 0+30x40
      - series: stormgauge_edge_failures_total{caller="orders", callee="ads"}
        values: 0+40x40
      - series: stormgauge_calls_total{service="orders", dependency="ads.shop.svc:8080"}
        values: 0+10x40
      - series: stormgauge_retries_total{service="orders", dependency="ads.shop.svc:8080"}
        values: 0+30x40
      - series: stormgauge_edge_attempts_total{caller="search", callee="10.0.0.7:443"}
        values: 0+40x40
      - series: stormgauge_edge_extra_attempts_total{caller="search", callee="10.0.0.7:443"}
        values: 0+30x40
      - series: stormgauge_edge_failures_total{caller="search", callee="10.0.0.7:443"}
        values: 0+40x40
      - series: stormgauge_calls_total{service="search", dependency="10.0.0.7:443"}
        values: 0+10x40
      - series: stormgauge_retries_total{service="search", dependency="10.0.0.7:443"}
        values: 0+30x40
      - series: stormgauge_edge_ignored{caller="orders", callee="ads"}
        values: 1x40
      - series: stormgauge_edge_ignored{caller="search", callee="10.0.0.7:443"}
        values: 1x40
      - series: stormgauge_dependency_muted{service="orders", dependency="ads.shop.svc:8080"}
        values: 1x40
      - series: stormgauge_dependency_muted{service="search", dependency="10.0.0.7:443"}
        values: 1x40
    promql_expr_test:
      - expr: &firing count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []

  - name: an ignored edge does not hide a storm that only another service's agents see
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="orders", callee="ads"}
        values: 0+40x40
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="ads"}
        values: 0+30x40
      - series: stormgauge_edge_failures_total{caller="orders", callee="ads"}
        values: 0+40x40
      - series: stormgauge_calls_total{service="billing", dependency="ads"}
        values: 0+10x40
      - series: stormgauge_retries_total{service="billing", dependency="ads"}
        values: 0+30x40
      - series: stormgauge_edge_ignored{caller="orders", callee="ads"}
        values: 1x40
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {
              labels: '{alertname="RetryStormAtAgents", severity="critical", service="billing", dependency="ads"}',
              value: 1,
            }

  - name: a silenced root cause pages for no hop of its storm, until the silence ends
    interval: 15s
    input_series:
      - series: stormgauge_edge_attempts_total{caller="gateway", callee="orders"}
        values: 0+40x40
      - series: stormgauge_edge_extra_attempts_total{caller="gateway", callee="orders"}
        values: 0+30x40
      - series: stormgauge_edge_failures_total{caller="gateway", callee="orders"}
        values: 0+40x40
      - series: stormgauge_calls_total{service="gateway", dependency="10.0.0.1:80"}
        values: 0+10x40
      - series: stormgauge_retries_total{service="gateway", dependency="10.0.0.1:80"}
        values: 0+30x40
      - series: stormgauge_edge_attempts_total{caller="orders", callee="db"}
        values: 0+40x40
      - series: stormgauge_edge_extra_attempts_total{caller="orders", callee="db"}
        values: 0+30x40
      - series: stormgauge_edge_failures_total{caller="orders", callee="db"}
        values: 0+40x40
      - series: stormgauge_calls_total{service="orders", dependency="10.0.0.2:5432"}
        values: 0+10x40
      - series: stormgauge_retries_total{service="orders", dependency="10.0.0.2:5432"}
        values: 0+30x40
      - series: stormgauge_dependency_silenced{root_cause="db"}
        values: 1x20 stale
    promql_expr_test:
      - expr: &paging count without (alertstate) (ALERTS{alertstate="firing", severity="critical"})
        eval_time: 4m
        exp_samples: []
      - expr: *paging
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="RetryStormOnEdges", root_cause="db", severity="critical"}', value: 1 }

  - name: a silence holds back what agents alone see of its dependency
    interval: 15s
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db"}
        values: 0+10x40
      - series: stormgauge_retries_total{service="orders", dependency="db"}
        values: 0+30x40
      - series: stormgauge_refused_total{service="db", reason="overloaded", enforced="true"}
        values: 0+50x40
      - series: stormgauge_dependency_silenced{root_cause="db"}
        values: 1x40
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
