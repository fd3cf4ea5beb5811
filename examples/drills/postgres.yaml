# A PostgreSQL failover as its clients meet it: connections break, and then nothing answers.
# With PostgreSQL on port 5432:
#
#   node postgres-service.mjs 3000 postgres://postgres@127.0.0.1:15432/postgres &
#   npx stormgauge drill postgres.yaml
#
# It fails on timesOut, because pg waits for ever by default. Give the pool `connectionTimeoutMillis`
# and `query_timeout` to mend that.
name: PostgreSQL failover
users:
  url: http://127.0.0.1:3000/
  perSecond: 5
  timeout: 1s
proxy:
  listen: 127.0.0.1:15432
  upstream: tcp://127.0.0.1:5432
baseline: 3s
faults:
  - { kind: reset, for: 3s }
  - { kind: hang, after: 3s, for: 3s }
recovery: 4s
solo: 2s
expect:
  amplification: 4
  recovery: 3s
  timesOut: true
