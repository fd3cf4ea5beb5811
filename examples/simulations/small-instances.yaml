title: 2,000 small instances
lesson: >
  An instance that makes one call in ten seconds takes a minute to spend its own 20 tokens, so a fleet of them storms as if it had no budget.
  Give such a fleet a small bucket, and let successes fill it.
duration: 100s
users: { to: api, perSecond: 200 }
services:
  api:
    instances: 2000
    calls: [{ to: db, attempts: 4, timeout: 1s, backoff: { jitter: full } }]
  db: { latency: 5ms }
events:
  - { at: 30s, for: 60s, service: db, failures: 100% }
variants:
  - name: no agent
  - name: protect, 20 tokens each
    agent: { mode: protect }
  - name: protect, 2 tokens each
    agent: { mode: protect, defaults: { budget: { type: adaptive, tokens: 2 } } }
