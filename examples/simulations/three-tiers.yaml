title: Three tiers make 64
lesson: >
  Four attempts on each of three hops look modest, and send a dead database 64 requests for each user.
  Under protect the same loops send it about half of what it gets on a good day.
duration: 40s
users: { to: gateway, perSecond: 10 }
services:
  gateway:
    calls: [{ to: orders, attempts: 4, backoff: { base: 1ms } }]
  orders:
    calls: [{ to: inventory, attempts: 4, backoff: { base: 1ms } }]
  inventory:
    calls: [{ to: db, attempts: 4, backoff: { base: 1ms } }]
  db: { latency: 5ms }
events:
  - { at: 5s, for: 25s, service: db, failures: 100% }
