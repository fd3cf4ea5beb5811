title: A herd of 1,000 clients
lesson: >
  Clients that fail together and wait alike come back together, and most are turned away every time.
  Any jitter breaks the waves, and serves them all in a fraction of the time.
duration: 60s
users: { to: client, perSecond: 0, burst: { at: 1s, count: 1000 }, timeout: 58s }
services:
  client:
    instances: 1000
    calls: [{ to: api }]
  api: { workers: 20, latency: 100ms, queue: 30 }
variants:
  - name: no jitter
    agent:
      mode: protect
      defaults:
        { retry: { attempts: 8 }, backoff: { base: 1s, max: 16s, jitter: none }, budget: off, breaker: off }
  - name: ±25%
    agent:
      mode: protect
      defaults:
        {
          retry: { attempts: 8 },
          backoff: { base: 1s, max: 16s, jitter: proportional },
          budget: off,
          breaker: off,
        }
  - name: equal
    agent:
      mode: protect
      defaults:
        { retry: { attempts: 8 }, backoff: { base: 1s, max: 16s, jitter: equal }, budget: off, breaker: off }
  - name: full
    agent:
      mode: protect
      defaults:
        { retry: { attempts: 8 }, backoff: { base: 1s, max: 16s, jitter: full }, budget: off, breaker: off }
  - name: decorrelated
    agent:
      mode: protect
      defaults:
        {
          retry: { attempts: 8 },
          backoff: { base: 1s, max: 16s, jitter: decorrelated },
          budget: off,
          breaker: off,
        }
