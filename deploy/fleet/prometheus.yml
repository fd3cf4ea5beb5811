# What to add to your own Prometheus, with alerts/ mounted beside this file.
rule_files: [alerts/*.rules.yml]

scrape_configs:
  - job_name: stormgauge-collector
    scrape_interval: 5s
    authorization: { credentials_file: /etc/stormgauge-tokens/STORMGAUGE_READ_TOKEN }
    dns_sd_configs:
      - names: [stormgauge-collector-metrics.stormgauge.svc.cluster.local]
        type: A
        port: 4318
        refresh_interval: 5s
