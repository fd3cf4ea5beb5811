# A dependency that runs out of capacity, and then stops answering. Start the services as in outage.yaml.
name: Stock service overload
users:
  url: http://127.0.0.1:3000/stock/{n}
  perSecond: 10
proxy:
  listen: 127.0.0.1:18080
  upstream: http://127.0.0.1:8080
faults:
  - { kind: capacity, workers: 1, serviceTime: 200ms, queue: 50, for: 8s }
  - { kind: hang, after: 8s, for: 6s }
expect:
  amplification: 2
  recovery: 5s
  timesOut: true
