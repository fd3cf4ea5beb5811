# yaml-language-server: $schema=../schema/stormgauge.schema.json
#
# One file for every service of a chain: gateway -> orders -> inventory -> stock-db. Each service uses the
# entries for what it calls. Toward the database, timeouts shorten and retries get fewer, because an attempt
# there is multiplied by every hop above it.
#
#   STORMGAUGE_CONFIG=examples/multi-tier.yaml node --import stormgauge-agent/register app.js

# The kill switch: change this to observe, and save.
mode: protect

defaults:
  timeout: 5s

# Whatever each dependency allows, one process makes at most 10 retries a second in the long run.
overallBudget: { type: token-bucket, tokens: 100, refillPerSecond: 10 }

dependencies:
  # Nearest the user, where a retry hides the most.
  orders:
    match: orders.internal:8080
    retry: { attempts: 3, limit: 3 }
    timeout: 2s
    deadline: 3s

  inventory:
    match: inventory.internal:8080
    retry: { attempts: 2, limit: 2 }
    budget: { type: ratio, ratio: 20% }
    timeout: 800ms
    deadline: 1500ms

  # A slow route gets its own timeout, breaker and budget. The longest matching path wins.
  inventory-reports:
    match: inventory.internal:8080/reports
    retry: { limit: 1 }
    timeout: 30s

  # The database is the usual victim: no retries from any source, and an earlier breaker.
  stock-db:
    match: stock-db.internal:5432
    retry: { attempts: 1, limit: 1 }
    timeout: 300ms
    breaker: { failureRate: 80%, minimumAttempts: 10 }

  # A third party that is watched but left alone.
  payments:
    match: [api.payments.example, "*.payments.example"]
    mode: observe
