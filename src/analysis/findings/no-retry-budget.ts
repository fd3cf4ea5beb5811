import type { Window } from '../evidence/timeline.js';
import { count, percent } from '../wording.js';
import type { EdgeRule } from './rule.js';

/** Enough to have drained the allowance that a budget starts with. */
const MIN_FAILED_CALLS = 100;
const MOST = 0.8;

/** Only an outage tells: while retries still work, a good budget pays for them. */
export const noRetryBudget: EdgeRule = {
  name: 'no-retry-budget',
  judge({ timeline, retries, denials }, { caller, callee }) {
    const outage = [...timeline.windows.values()].filter(
      (window) =>
        window.calls >= 5 &&
        window.failedCalls >= window.calls / 2 &&
        window.failedRetries >= window.retries * MOST,
    );
    const total = (key: keyof Window) => outage.reduce((sum, window) => sum + window[key], 0);
    const failedCalls = total('failedCalls');
    if (denials > 0 || failedCalls < MIN_FAILED_CALLS || total('retriedCalls') < failedCalls * MOST)
      return null;
    return {
      severity: 'warning',
      message: `${caller} goes on retrying at the full rate while ${callee} is down.`,
      evidence: `While most calls were failing, ${percent(total('retriedCalls') / failedCalls)} of ${count(failedCalls)} failed calls were retried, and ${percent(total('failedRetries') / total('retries'))} of ${count(total('retries'))} retries failed too.`,
      fix: `Give ${caller} a retry budget or a circuit breaker for ${callee}. In Node, STORMGAUGE_MODE=protect adds both.`,
      exampleTraceId: retries.items().find((retry) => retry.result !== 'ok')?.traceId ?? '',
    };
  },
};
