title: Autoscaling the callers during a storm
lesson: >
  Callers stuck in retries look busy, so an autoscaler adds more, and the full workers that were limiting the storm stop limiting it.
  The database gets many times the load, and stays down after the fault has gone.
duration: 60s
users: { to: api, perSecond: 200 }
services:
  api:
    instances: 2
    workers: 12
    queue: 10
    calls: [{ to: db, attempts: 4, timeout: 500ms, backoff: { jitter: full } }]
  db: { workers: 10, latency: 25ms, queue: 400 }
events:
  - { at: 10s, for: 25s, service: db, latency: 200ms }
variants:
  - name: two callers
  - name: scaled to twenty
    events: [{ at: 15s, service: api, instances: 20 }]
  - name: scaled, under protect
    agent: { mode: protect }
    events: [{ at: 15s, service: api, instances: 20 }]
