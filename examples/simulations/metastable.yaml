title: A failure that outlives its trigger
lesson: >
  The database is slow for four seconds, and the retries of requests that timed out keep its queue full for ever after.
  Only removing load ends it, and the sooner that happens the shorter the queue that is left to drain.
duration: 40s
users: { to: gateway, perSecond: 5 }
services:
  gateway:
    calls: [{ to: orders, attempts: 4, timeout: 1s }]
  orders:
    calls: [{ to: inventory, attempts: 4, timeout: 1s }]
  inventory:
    calls: [{ to: db, attempts: 4, timeout: 1s }]
  db: { workers: 1, latency: 140ms, queue: 50 }
events:
  - { at: 6s, for: 4s, service: db, latency: 700ms }
