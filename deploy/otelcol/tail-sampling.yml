# Add this to forward.yml, as a second --config, if stormgauge can have only a sample of the traces.
# Alerts then come later by decision_wait, and shares of failing calls read too high.
processors:
  tail_sampling:
    # Twice the SDKs' default export delay, so that a trace's first error has arrived.
    decision_wait: 10s
    # A storm's traces outlast the wait. Their later spans must get the same decision.
    decision_cache: { sampled_cache_size: 500000, non_sampled_cache_size: 500000 }
    policies:
      - { name: errors, type: status_code, status_code: { status_codes: [ERROR] } }
      # Healthy traces show that a dependency has recovered.
      - { name: others, type: probabilistic, probabilistic: { sampling_percentage: 10 } }

service:
  pipelines:
    traces/stormgauge:
      processors: [tail_sampling, batch/stormgauge]
