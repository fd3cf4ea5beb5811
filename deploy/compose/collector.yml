externalUrl: http://localhost:4318
allowedHosts: [collector]
notify:
  receivers:
    - { type: alertmanager, url: "http://alertmanager:9093" }
