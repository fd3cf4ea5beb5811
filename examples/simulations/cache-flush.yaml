title: A cache flush
lesson: >
  A database sized for a warm cache falls behind when the cache is emptied, and retries keep it behind once the cache has refilled.
  With the retries held back, it drains its queue and catches up.
duration: 60s
users: { to: api, perSecond: 500, arrivals: random }
services:
  api:
    instances: 4
    cacheHits: 85%
    calls: [{ to: db, attempts: 3, timeout: 500ms, backoff: { jitter: full } }]
  db: { workers: 4, latency: 25ms, queue: 500 }
events:
  - { at: 10s, for: 5s, service: api, cacheHits: 0% }
