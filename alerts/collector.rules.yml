# Generated from alerts/src by `npm run generate`. Runbooks: docs/runbooks.md.
groups:
  - name: stormgauge-collector
    rules:
      - record: edge:stormgauge_edge_attempts:increase1m
        expr: |-
          sum by (caller, callee) ((
            last_over_time(stormgauge_edge_attempts_total[1m])
            unless last_over_time(stormgauge_edge_attempts_total[10m] offset 1m)
            unless count_over_time(stormgauge_edge_attempts_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_edge_attempts_total - stormgauge_edge_attempts_total offset 1m >= 0 unless resets(stormgauge_edge_attempts_total[1m]) > 0)
          or increase(stormgauge_edge_attempts_total[1m]))
      - record: edge:stormgauge_edge_extra_attempts:increase1m
        expr: |-
          sum by (caller, callee) ((
            last_over_time(stormgauge_edge_extra_attempts_total[1m])
            unless last_over_time(stormgauge_edge_extra_attempts_total[10m] offset 1m)
            unless count_over_time(stormgauge_edge_extra_attempts_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_edge_extra_attempts_total - stormgauge_edge_extra_attempts_total offset 1m >= 0 unless resets(stormgauge_edge_extra_attempts_total[1m]) > 0)
          or increase(stormgauge_edge_extra_attempts_total[1m]))
      - record: edge:stormgauge_edge_failures:increase1m
        expr: |-
          sum by (caller, callee) ((
            last_over_time(stormgauge_edge_failures_total[1m])
            unless last_over_time(stormgauge_edge_failures_total[10m] offset 1m)
            unless count_over_time(stormgauge_edge_failures_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_edge_failures_total - stormgauge_edge_failures_total offset 1m >= 0 unless resets(stormgauge_edge_failures_total[1m]) > 0)
          or increase(stormgauge_edge_failures_total[1m]))
      - record: edge:stormgauge_edge_denied:increase1m
        expr: |-
          sum by (caller, callee) ((
            last_over_time(stormgauge_edge_denied_total[1m])
            unless last_over_time(stormgauge_edge_denied_total[10m] offset 1m)
            unless count_over_time(stormgauge_edge_denied_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_edge_denied_total - stormgauge_edge_denied_total offset 1m >= 0 unless resets(stormgauge_edge_denied_total[1m]) > 0)
          or increase(stormgauge_edge_denied_total[1m]))
      - record: result:stormgauge_collector_requests:increase1m
        expr: |-
          sum by (result) ((
            last_over_time(stormgauge_collector_requests_total[1m])
            unless last_over_time(stormgauge_collector_requests_total[10m] offset 1m)
            unless count_over_time(stormgauge_collector_requests_total[1m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[1m]))
          )
          or (stormgauge_collector_requests_total - stormgauge_collector_requests_total offset 1m >= 0 unless resets(stormgauge_collector_requests_total[1m]) > 0)
          or increase(stormgauge_collector_requests_total[1m]))
      - record: edge:stormgauge_extra_attempt_share:ratio1m
        expr: edge:stormgauge_edge_extra_attempts:increase1m / (edge:stormgauge_edge_attempts:increase1m > 0)
      - record: edge:stormgauge_storming:ratio1m
        expr: |-
          edge:stormgauge_extra_attempt_share:ratio1m >= 0.45
          and edge:stormgauge_edge_failures:increase1m / edge:stormgauge_edge_attempts:increase1m >= 0.6
          and edge:stormgauge_edge_extra_attempts:increase1m >= 30
          and edge:stormgauge_edge_attempts:increase1m - edge:stormgauge_edge_extra_attempts:increase1m >= 5
          unless edge:stormgauge_edge_denied:increase1m >= 0.1 * edge:stormgauge_edge_extra_attempts:increase1m
      - record: edge:stormgauge_storming_not_ignored:ratio1m
        expr: edge:stormgauge_storming:ratio1m unless on (caller, callee) stormgauge_edge_ignored
      - record: root_cause:stormgauge_storming:ratio1m
        expr: |-
          max by (root_cause) (label_replace(edge:stormgauge_storming_not_ignored:ratio1m unless on (callee) label_replace(edge:stormgauge_storming_not_ignored:ratio1m, "callee", "$1", "caller", "(.*)"), "root_cause", "$1", "callee", "(.*)"))
          unless on (root_cause) stormgauge_dependency_silenced
      - alert: RetryStorm
        expr: |-
          max by (root_cause, severity) (stormgauge_incident_active) > 0
          unless on (root_cause, severity) label_replace(stormgauge_incident_active{severity="critical"} > 0, "severity", "warning", "", "")
        annotations:
          summary: "{{ $labels.root_cause }} is failing, and retries multiply its load."
          description: The collector's page shows the chain, the effect on users, and whose retries to cut first.
          runbook_url: docs/runbooks.md#retrystorm
      - alert: RetryStormOnEdges
        expr: |-
          root_cause:stormgauge_storming:ratio1m
          unless on (root_cause) max_over_time(stormgauge_incident_active[5m]) > 0
          unless on () max_over_time(stormgauge_incident_active{severity="critical"}[5m]) > 0
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.root_cause }} is failing, and {{ $value | humanizePercentage }} of its load is from retries."
          description: The counters of all collectors together show a storm, though none opened an incident by itself.
          runbook_url: docs/runbooks.md#retrystormonedges
      - alert: StormgaugeSpansMissing
        expr: |-
          sum(rate(stormgauge_collector_spans_missing_total[5m])) / (sum(rate(stormgauge_collector_spans_received_total[5m])) > 0) > 0.05
          and sum(increase(stormgauge_collector_spans_missing_total[5m])) >= 50
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Spans are lost on the way to the collector ({{ $value | humanizePercentage }} of those received).
          description: Lost spans hide retries, so amplification reads low.
          runbook_url: docs/runbooks.md#stormgaugespansmissing
      - alert: StormgaugeSpansRefused
        expr: max_over_time(result:stormgauge_collector_requests:increase1m{result!="accepted"}[1m]) > 0
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: Collectors turn exports away as {{ $labels.result }}.
          description: Counts are partial while this lasts.
          runbook_url: docs/runbooks.md#stormgaugespansrefused
      - alert: StormgaugeCollectorDown
        expr: |-
          max by (job, instance) (up == 0 and on (job, instance) last_over_time(stormgauge_collector_spans_received_total[6h]))
          or (absent(stormgauge_collector_spans_received_total) and on () last_over_time(stormgauge_collector_spans_received_total[6h]) unless on () (
            up == 0 and on (job, instance) last_over_time(stormgauge_collector_spans_received_total[6h])
          ))
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A stormgauge collector cannot be scraped.
          description: Storms in the traces that it should receive go unnoticed.
          runbook_url: docs/runbooks.md#stormgaugecollectordown
      - alert: StormgaugeCollectorSilent
        expr: sum(rate(stormgauge_collector_spans_received_total[5m])) == 0 and sum(increase(stormgauge_collector_spans_received_total[6h])) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The stormgauge collectors have stopped receiving spans.
          description: They are up, and no span has come for five minutes.
          runbook_url: docs/runbooks.md#stormgaugecollectorsilent
      - alert: StormgaugeAlertsUndelivered
        expr: sum by (receiver) (stormgauge_collector_deliveries_pending) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Storm alerts are not reaching {{ $labels.receiver }}: {{ $value }} waiting."
          description: There may be a storm that nobody has heard of. Open the collector's page.
          runbook_url: docs/runbooks.md#stormgaugealertsundelivered
      - alert: StormgaugeAlertsRejected
        expr: |-
          sum by (receiver) ((
            last_over_time(stormgauge_collector_deliveries_total{result=~"rejected|dropped"}[10m])
            unless last_over_time(stormgauge_collector_deliveries_total{result=~"rejected|dropped"}[10m] offset 10m)
            unless count_over_time(stormgauge_collector_deliveries_total{result=~"rejected|dropped"}[10m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[10m]))
          )
          or (stormgauge_collector_deliveries_total{result=~"rejected|dropped"} - stormgauge_collector_deliveries_total{result=~"rejected|dropped"} offset 10m >= 0 unless resets(stormgauge_collector_deliveries_total{result=~"rejected|dropped"}[10m]) > 0)
          or increase(stormgauge_collector_deliveries_total{result=~"rejected|dropped"}[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: A storm alert for {{ $labels.receiver }} was rejected or given up.
          description: There may be a storm that nobody has heard of. Open the collector's page.
          runbook_url: docs/runbooks.md#stormgaugealertsrejected
      - alert: StormgaugeStoreFailing
        expr: stormgauge_collector_store_healthy == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The database of collector {{ $labels.instance }} is full or damaged.
          description: Detection and alerts go on, but a restart may lose incidents and undelivered alerts.
          runbook_url: docs/runbooks.md#stormgaugestorefailing
