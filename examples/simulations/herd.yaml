title: A herd of 1,000 clients
lesson: >
  Clients that fail together and wait alike come back together, and most are turned away every time.
  Any jitter breaks the waves, and lets the same server serve them all.
duration: 60s
users: { to: client, perSecond: 0, burst: { at: 990ms, count: 1000 }, timeout: 58s }
services:
  client:
    instances: 1000
    calls: [{ to: api }]
  api: { workers: 20, latency: 100ms, queue: 30 }
variants:
  - name: no jitter
    agent:
      defaults: &retrying
        retry: { attempts: 8 }
        budget: off
        breaker: off
        backoff: { base: 4s, max: 16s, jitter: none }
  - name: ±25%
    agent: { defaults: { <<: *retrying, backoff: { base: 4s, max: 16s, jitter: proportional } } }
  - name: equal
    agent: { defaults: { <<: *retrying, backoff: { base: 4s, max: 16s, jitter: equal } } }
  - name: full
    agent: { defaults: { <<: *retrying, backoff: { base: 4s, max: 16s, jitter: full } } }
  - name: decorrelated
    agent: { defaults: { <<: *retrying, backoff: { base: 4s, max: 16s, jitter: decorrelated } } }
