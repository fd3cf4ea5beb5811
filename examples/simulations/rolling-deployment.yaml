title: A rolling deployment
lesson: >
  A new instance that cannot reach its dependency for a second opens a classic breaker, which then keeps its calls back for five more.
  A start-up grace period, or a breaker that probes sooner, keeps the damage to the warm-up itself.
duration: 45s
users: { to: api, perSecond: 200 }
services:
  api:
    instances: 5
    calls: [{ to: db, timeout: 1s }]
  db: { latency: 5ms }
events:
  - { at: 5s, service: api, rollout: { every: 6s, warmup: 1s } }
variants:
  - name: classic breaker
    agent: { mode: protect, defaults: { breaker: classic } }
  - name: classic, with grace
    agent:
      mode: protect
      defaults:
        breaker: { failureRate: 50%, window: 10s, stretch: false, open: 5s, grace: 3s }
  - name: default breaker
    agent: { mode: protect }
