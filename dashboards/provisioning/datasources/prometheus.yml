# Leave this file out if Grafana already has a Prometheus data source.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: stormgauge-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    jsonData:
      # Keep this at Prometheus's scrape interval: Grafana derives each rate's window from it.
      timeInterval: 15s
