# Loads the dashboards from the folder that holds dashboards/*.json.
apiVersion: 1
providers:
  - name: stormgauge
    folder: stormgauge
    type: file
    updateIntervalSeconds: 30
    options:
      path: /var/lib/grafana/dashboards/stormgauge
