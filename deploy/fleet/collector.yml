# Each collector sees only its share of the traces, so Prometheus sums them and owns the alerts.
notify:
  enabled: false
# Longer than the scrape interval, so that a collector's last counts are read before it exits.
lingerTime: 20s
