title: 2,000 small instances
lesson: >
  An instance that makes one call in ten seconds learns of an outage alone, so each sends one call's retries before it holds back.
  The fleet's first seconds look like the storm, and from then on the database gets little more than first attempts.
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
  - name: protect
    agent: { mode: protect }
