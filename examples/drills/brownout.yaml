# Retries should hide a partial fault from users, at a modest cost. Start the services as in outage.yaml.
name: Stock service brownout
users:
  url: http://127.0.0.1:3000/stock/{n}
  perSecond: 20
proxy:
  listen: 127.0.0.1:18080
  upstream: http://127.0.0.1:8080
faults:
  - { kind: status, status: 503, share: 20%, for: 15s }
  - { kind: reset, share: 5%, for: 15s }
  - { kind: latency, delay: 200ms, share: 50%, after: 5s, for: 10s }
recovery: 5s
expect:
  success: 99%
  amplification: 2
