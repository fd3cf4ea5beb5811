global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts/*.rules.yml]

alerting:
  alertmanagers:
    - static_configs: [{ targets: ["alertmanager:9093"] }]

scrape_configs:
  - job_name: stormgauge-collector
    static_configs: [{ targets: ["collector:4318"] }]
  # List each service that runs the agent, such as "orders:9465".
  - job_name: stormgauge-agent
    static_configs: [{ targets: [] }]
