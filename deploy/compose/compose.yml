# One collector with Prometheus, Alertmanager and Grafana, all published on loopback only.
#   docker compose -f deploy/compose/compose.yml up --build
name: stormgauge

services:
  collector:
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    # Before you publish these ports beyond loopback, set both tokens and drop the last flag.
    command: collect --host 0.0.0.0 --data /data --config /etc/stormgauge/collector.yml --allow-unauthenticated
    # Set it in your shell to turn orders on.
    environment: [STORMGAUGE_CONTROL_TOKEN]
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes:
      - ./collector.yml:/etc/stormgauge/collector.yml:ro
      - collector:/data
    mem_limit: 1g
    # Time to finish the exports under way, and to try each undelivered alert once more.
    stop_grace_period: 30s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../alerts/agent.rules.yml:/etc/prometheus/alerts/agent.rules.yml:ro
      - ../../alerts/collector.rules.yml:/etc/prometheus/alerts/collector.rules.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ../../alerts/alertmanager.example.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ../../dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../../dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      # File by file: Grafana takes every JSON file that it finds for a dashboard.
      - ../../dashboards/fleet.json:/var/lib/grafana/dashboards/stormgauge/fleet.json:ro
      - ../../dashboards/service.json:/var/lib/grafana/dashboards/stormgauge/service.json:ro
      - ../../dashboards/collector.json:/var/lib/grafana/dashboards/stormgauge/collector.json:ro
    restart: unless-stopped

volumes:
  collector:
  prometheus:
  alertmanager:
