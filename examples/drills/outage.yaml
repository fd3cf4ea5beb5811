# Two retrying services in front of a dependency that goes down:
#
#   node service.mjs 8080 &                           # the dependency
#   node service.mjs 3001 http://127.0.0.1:18080 &    # calls it through the proxy
#   node service.mjs 3000 http://127.0.0.1:3001 &     # takes the users
#   npx stormgauge drill outage.yaml
#
# It fails. Start the services with `STORMGAUGE_MODE=protect node --import stormgauge-agent/register`, and it passes.
name: Stock service outage
users:
  url: http://127.0.0.1:3000/stock/{n}
  perSecond: 10
proxy:
  listen: 127.0.0.1:18080
  upstream: http://127.0.0.1:8080
baseline: 5s
faults:
  - { kind: status, status: 503, for: 10s }
recovery: 8s
expect:
  amplification: 2
  recovery: 5s
  backsOff: true
