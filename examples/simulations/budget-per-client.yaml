title: A budget for each client, or one for all
lesson: >
  A token bucket that is tight for one client is no limit at all when each of fifty has its own.
  A budget that successes pay for needs no sharing, because it shrinks with each client's share of the traffic.
duration: 80s
users: { to: api, perSecond: 100 }
services:
  api:
    instances: 50
    calls: [{ to: db, attempts: 4, timeout: 1s, backoff: { jitter: full } }]
  db: { latency: 5ms }
events:
  - { at: 10s, for: 60s, service: db, failures: 100% }
variants:
  - name: a bucket each
    agent: { mode: protect, defaults: { budget: token-bucket, breaker: off } }
  - name: one bucket for all
    shared: true
    agent: { mode: protect, defaults: { budget: token-bucket, breaker: off } }
  - name: an adaptive budget each
    agent: { mode: protect, defaults: { breaker: off } }
