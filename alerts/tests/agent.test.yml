# Each check lists every alert that fires at that time.
# Run from alerts/: promtool test rules tests/*.yml
rule_files: [../collector.rules.yml, ../agent.rules.yml]
evaluation_interval: 15s
tests:
  - name: a lasting brownout is a high retry ratio, and no storm
    interval: 15s
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0+300x20
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 0+186x20
    promql_expr_test:
      - expr: &firing count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {
              labels: '{alertname="RetryRatioHigh", service="orders", dependency="db", severity="warning"}',
              value: 1,
            }

  - name: a quiet instance that retries does not outweigh a busy one that does not
    interval: 15s
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0+2x20
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 0+6x20
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="b"}
        values: 0+300x20
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="b"}
        values: 0+0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []

  - name: a few retries at low traffic fire nothing
    interval: 15s
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0x4 1x16
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 0x4 3x16
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples: []

  - name: a restart is no burst
    interval: 15s
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 9000+300x8 0+300x12
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 900+3x8 0+3x12
      - series: up{instance="a"}
        values: 1x21
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples: []

  - name: denials show a spent budget
    interval: 15s
    input_series:
      - series: stormgauge_denied_total{service="orders", dependency="db", instance="a", reason="budget-exhausted", enforced="true"}
        values: 0+10x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {
              labels: '{alertname="RetryBudgetExhausted", service="orders", dependency="db", severity="warning"}',
              value: 1,
            }

  - name: an empty budget is not hidden by a full one
    interval: 15s
    input_series:
      - series: stormgauge_retry_budget_tokens{service="orders", dependency="db", instance="a"}
        values: 0x20
      - series: stormgauge_retry_budget_tokens{service="orders", dependency="db", instance="b"}
        values: 20x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {
              labels: '{alertname="RetryBudgetExhausted", service="orders", dependency="db", severity="warning"}',
              value: 1,
            }

  - name: the gauges of an idle dependency fire nothing
    interval: 15s
    input_series:
      - series: stormgauge_retry_budget_tokens{service="orders", dependency="db", instance="a"}
        values: 0x20
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="a"}
        values: 2x20
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 5x20
      - series: up{instance="a"}
        values: 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []

  - name: a breaker that probes in vain is open, and does not flap
    interval: 15s
    input_series:
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="a"}
        values: 2 1 2 1 2 1 2 1 2 1 2 1 2 0x8
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="b"}
        values: 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {
              labels: '{alertname="CircuitBreakerOpen", service="orders", dependency="db", severity="warning"}',
              value: 1,
            }
      - expr: *firing
        eval_time: 4m
        exp_samples: []

  - name: two half-open breakers do not add up to an open one
    interval: 15s
    input_series:
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="a"}
        values: 1x20
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="b"}
        values: 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []

  - name: a breaker that keeps closing and opening flaps
    interval: 15s
    input_series:
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="a"}
        values: 0 2 0 0 2 0 0 2 0 0
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 2m15s
        exp_samples:
          - {
              labels: '{alertname="CircuitBreakerFlapping", service="orders", dependency="db", severity="warning"}',
              value: 1,
            }

  - name: many breakers that each open once do not flap
    interval: 15s
    input_series:
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="a"}
        values: 0 2 0x8
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="b"}
        values: 0 2 0x8
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="c"}
        values: 0 2 0x8
      - series: stormgauge_breaker_state{service="orders", dependency="db", instance="d"}
        values: 0 2 0x8
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []

  - name: calls that run out of time
    interval: 15s
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0+100x20
      - series: stormgauge_denied_total{service="orders", dependency="db", instance="a", reason="deadline", enforced="false"}
        values: 0+10x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {
              labels: '{alertname="DeadlinesExhausted", service="orders", dependency="db", severity="warning"}',
              value: 1,
            }

  - name: shedding fires when it is enforced, and not in shadow
    interval: 15s
    input_series:
      - series: stormgauge_refused_total{service="db", reason="overloaded", enforced="true"}
        values: 0+50x20
      - series: stormgauge_refused_total{service="orders", reason="overloaded", enforced="false"}
        values: 0+50x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - { labels: '{alertname="LoadShedding", service="db", severity="warning"}', value: 1 }

  - name: a service is silent when its last agent has gone, and not when one is replaced
    interval: 15s
    input_series:
      - series: stormgauge_agent_info{service="db", instance="a"}
        values: 1x4 stale
      - series: stormgauge_agent_info{service="orders", instance="b"}
        values: 1x4 stale
      - series: stormgauge_agent_info{service="orders", instance="c"}
        values: _x4 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="StormgaugeAgentSilent", service="db", severity="warning"}', value: 1 }

  - name: held calls fire when they fail, and not when they are released
    interval: 15s
    input_series:
      - series: stormgauge_held_total{service="orders", dependency="db", outcome="denied", instance="a"}
        values: 0+10x20
      - series: stormgauge_held_total{service="orders", dependency="mail", outcome="released", instance="a"}
        values: 0+500x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {
              labels: '{alertname="HeldCallsDenied", severity="warning", service="orders", dependency="db"}',
              value: 1,
            }

  - name: a mistake in one instance's file fires until it is corrected
    interval: 15s
    input_series:
      - series: stormgauge_config_faults{service="orders", instance="a"}
        values: 2x12 0x8
      - series: stormgauge_config_faults{service="orders", instance="b"}
        values: 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="StormgaugeConfigFaults", severity="warning", service="orders"}', value: 1 }
      - expr: *firing
        eval_time: 4m
        exp_samples: []

  - name: a storm pages from metrics that are pushed every 60 s, and stops when it ends
    interval: 1m
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0+600x12
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 0x3 1800+1800x3 7200x5
    promql_expr_test: &pushed
      - expr: &storm count by (dependency) (ALERTS{alertstate="firing", alertname="RetryStormAtAgents"})
        eval_time: 3m45s
        exp_samples: []
      - expr: *storm
        eval_time: 4m30s
        exp_samples: &paging [{ labels: '{dependency="db"}', value: 1 }]
      - { expr: *storm, eval_time: 5m45s, exp_samples: *paging }
      - { expr: *storm, eval_time: 7m15s, exp_samples: *paging }
      - { expr: *storm, eval_time: 8m15s, exp_samples: [] }

  - name: the same when the pushed values are scraped from a gateway every 15 s
    interval: 15s
    input_series:
      - series: stormgauge_calls_total{service="orders", dependency="db", instance="a"}
        values: 0x3 600x3 1200x3 1800x3 2400x3 3000x3 3600x3 4200x3 4800x3 5400x3
      - series: stormgauge_retries_total{service="orders", dependency="db", instance="a"}
        values: 0x15 1800x3 3600x3 5400x3 7200x11
      - series: up{instance="a"}
        values: 1x40
    promql_expr_test: *pushed
