# Generated from alerts/src by `npm run generate`. Runbooks: docs/runbooks.md.
groups:
  - name: stormgauge-agent
    rules:
      - record: dependency:stormgauge_calls:increase1m
        expr: |-
          sum by (service, dependency) ((
            last_over_time(stormgauge_calls_total[1m])
            unless last_over_time(stormgauge_calls_total[10m] offset 1m)
            unless count_over_time(stormgauge_calls_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_calls_total - stormgauge_calls_total offset 1m >= 0 unless resets(stormgauge_calls_total[1m]) > 0)
          or increase(stormgauge_calls_total[1m]))
      - record: dependency:stormgauge_retries:increase1m
        expr: |-
          sum by (service, dependency) ((
            last_over_time(stormgauge_retries_total[1m])
            unless last_over_time(stormgauge_retries_total[10m] offset 1m)
            unless count_over_time(stormgauge_retries_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_retries_total - stormgauge_retries_total offset 1m >= 0 unless resets(stormgauge_retries_total[1m]) > 0)
          or increase(stormgauge_retries_total[1m]))
      - record: dependency:stormgauge_denied:increase1m
        expr: |-
          sum by (service, dependency, reason) ((
            last_over_time(stormgauge_denied_total[1m])
            unless last_over_time(stormgauge_denied_total[10m] offset 1m)
            unless count_over_time(stormgauge_denied_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_denied_total - stormgauge_denied_total offset 1m >= 0 unless resets(stormgauge_denied_total[1m]) > 0)
          or increase(stormgauge_denied_total[1m]))
      - record: dependency:stormgauge_held:increase1m
        expr: |-
          sum by (service, dependency, outcome) ((
            last_over_time(stormgauge_held_total{outcome="denied"}[1m])
            unless last_over_time(stormgauge_held_total{outcome="denied"}[10m] offset 1m)
            unless count_over_time(stormgauge_held_total{outcome="denied"}[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_held_total{outcome="denied"} - stormgauge_held_total{outcome="denied"} offset 1m >= 0 unless resets(stormgauge_held_total{outcome="denied"}[1m]) > 0)
          or increase(stormgauge_held_total{outcome="denied"}[1m]))
      - record: service:stormgauge_refused:increase1m
        expr: |-
          sum by (service, reason) ((
            last_over_time(stormgauge_refused_total{enforced="true"}[1m])
            unless last_over_time(stormgauge_refused_total{enforced="true"}[10m] offset 1m)
            unless count_over_time(stormgauge_refused_total{enforced="true"}[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_refused_total{enforced="true"} - stormgauge_refused_total{enforced="true"} offset 1m >= 0 unless resets(stormgauge_refused_total{enforced="true"}[1m]) > 0)
          or increase(stormgauge_refused_total{enforced="true"}[1m]))
      - record: dependency:stormgauge_retry_ratio:ratio1m
        expr: dependency:stormgauge_retries:increase1m / (dependency:stormgauge_calls:increase1m > 0)
      - record: instance:stormgauge_breaker_tripped:bool
        expr: stormgauge_breaker_state > bool 0
      - alert: RetryStormAtAgents
        expr: |-
          (dependency:stormgauge_retry_ratio:ratio1m >= 0.9
          and dependency:stormgauge_calls:increase1m >= 20
          unless on () max_over_time(stormgauge_incident_active[5m]) > 0
          unless on () max_over_time(root_cause:stormgauge_storming:ratio1m[5m])
          unless on (service) label_replace(max_over_time(edge:stormgauge_storming:ratio1m[5m]), "service", "$1", "caller", "(.*)"))
          unless on (service, dependency) stormgauge_dependency_muted
          unless on (dependency) label_replace(stormgauge_dependency_silenced, "dependency", "$1", "root_cause", "(.*)")
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.service }} → {{ $labels.dependency }} makes {{ $value | printf "%.1f" }} retries for each call.'
          description: Agents see a storm that no collector does. The last dependency in the chain of these alerts is the likely cause.
          runbook_url: docs/runbooks.md#retrystormatagents
      - alert: RetryRatioHigh
        expr: |-
          (avg_over_time(dependency:stormgauge_retries:increase1m[5m]) / (avg_over_time(dependency:stormgauge_calls:increase1m[5m]) > 0) > 0.2
          and avg_over_time(dependency:stormgauge_retries:increase1m[5m]) >= 4)
          unless on (service, dependency) stormgauge_dependency_muted
          unless on (dependency) label_replace(stormgauge_dependency_silenced, "dependency", "$1", "root_cause", "(.*)")
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} → {{ $labels.dependency }} has a retry ratio of {{ $value | humanizePercentage }}."
          description: Retries are hiding a fault, and an outage would multiply the load.
          runbook_url: docs/runbooks.md#retryratiohigh
      - alert: RetryBudgetExhausted
        expr: |-
          (sum by (service, dependency) (dependency:stormgauge_denied:increase1m{reason="budget-exhausted"}) >= 3
          or (count by (service, dependency) (stormgauge_retry_budget_tokens < 1) unless on (service, dependency) max_over_time(dependency:stormgauge_calls:increase1m[2m]) == 0))
          unless on (service, dependency) stormgauge_dependency_muted
          unless on (dependency) label_replace(stormgauge_dependency_silenced, "dependency", "$1", "root_cause", "(.*)")
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} → {{ $labels.dependency }} has spent its retry budget."
          description: Retries have stopped working. Under protect they are denied; under observe they go on.
          runbook_url: docs/runbooks.md#retrybudgetexhausted
      - alert: CircuitBreakerOpen
        expr: |-
          (count by (service, dependency) (
            min_over_time(stormgauge_breaker_state[1m]) > 0
            and max_over_time(stormgauge_breaker_state[1m]) == 2
            and stormgauge_breaker_state
          )
          unless on (service, dependency) max_over_time(dependency:stormgauge_calls:increase1m[2m]) == 0)
          unless on (service, dependency) stormgauge_dependency_muted
          unless on (dependency) label_replace(stormgauge_dependency_silenced, "dependency", "$1", "root_cause", "(.*)")
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The breaker of {{ $labels.service }} → {{ $labels.dependency }} is open in {{ $value }} instance(s).
          description: Next to no attempt succeeds. Under protect, calls get its latest failure without being sent.
          runbook_url: docs/runbooks.md#circuitbreakeropen
      - alert: CircuitBreakerFlapping
        expr: |-
          (max by (service, dependency) (changes(instance:stormgauge_breaker_tripped:bool[10m])) >= 6)
          unless on (service, dependency) stormgauge_dependency_muted
          unless on (dependency) label_replace(stormgauge_dependency_silenced, "dependency", "$1", "root_cause", "(.*)")
        labels:
          severity: warning
        annotations:
          summary: The breaker of {{ $labels.service }} → {{ $labels.dependency }} opened or closed {{ $value }} times in 10 minutes.
          description: The dependency answers probes, and fails again under its full load.
          runbook_url: docs/runbooks.md#circuitbreakerflapping
      - alert: DeadlinesExhausted
        expr: |-
          ((sum by (service, dependency) (dependency:stormgauge_denied:increase1m{reason="deadline"}) >= 5) / (dependency:stormgauge_calls:increase1m > 0) > 0.05)
          unless on (service, dependency) stormgauge_dependency_muted
          unless on (dependency) label_replace(stormgauge_dependency_silenced, "dependency", "$1", "root_cause", "(.*)")
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} → {{ $labels.dependency }} runs out of time for {{ $value | humanizePercentage }} of its calls."
          description: The deadline has passed, or is too near, when an attempt is due.
          runbook_url: docs/runbooks.md#deadlinesexhausted
      - alert: HeldCallsDenied
        expr: |-
          (sum by (service, dependency) (dependency:stormgauge_held:increase1m) >= 10)
          unless on (service, dependency) stormgauge_dependency_muted
          unless on (dependency) label_replace(stormgauge_dependency_silenced, "dependency", "$1", "root_cause", "(.*)")
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.service }} → {{ $labels.dependency }} fails {{ $value | printf "%.0f" }} held calls a minute.'
          description: The dependency still fails when their wait ends, so users see errors.
          runbook_url: docs/runbooks.md#heldcallsdenied
      - alert: LoadShedding
        expr: |-
          sum by (service) (service:stormgauge_refused:increase1m{reason="overloaded"}) >= 10
          unless on (service) label_replace(stormgauge_dependency_silenced, "service", "$1", "root_cause", "(.*)")
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.service }} sheds {{ $value | printf "%.0f" }} requests a minute.'
          description: It is over its capacity, and is defending itself.
          runbook_url: docs/runbooks.md#loadshedding
      - alert: StormgaugeConfigFaults
        expr: count by (service) (stormgauge_config_faults > 0)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The agent's file has mistakes in {{ $value }} instance(s) of {{ $labels.service }}.
          description: What the mistakes touch runs in observe, or on its last valid settings.
          runbook_url: docs/runbooks.md#stormgaugeconfigfaults
      - alert: StormgaugeAgentSilent
        expr: |-
          group by (service) (last_over_time(stormgauge_agent_info[1h]) or last_over_time(dependency:stormgauge_calls:increase1m[1h]))
          unless group by (service) (stormgauge_agent_info or stormgauge_calls_total)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No agent of {{ $labels.service }} reports any more.
          description: The service is down, was deployed without the agent, or is no longer scraped.
          runbook_url: docs/runbooks.md#stormgaugeagentsilent
