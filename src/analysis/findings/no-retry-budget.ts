import { formatCount, formatShare } from '../../conventions/format.js';
import type { Window } from '../evidence/timeline.js';
import type { EdgeRule } from './rule.js';

/** A budget allows a burst of retries at first. This many failed calls would have used that up. */
const MIN_FAILED_CALLS = 100;
const MOST = 0.8;

/** Only an outage can show that there is no budget: while retries still succeed, a budget allows them too. */
export const noRetryBudget: EdgeRule = {
  name: 'no-retry-budget',
  title: 'Retries have no budget',
  edges: ['call'],
  settingToChange: 'attempts',
  isExample: ({ retry }) => retry !== null && retry.result !== 'ok',
  judge({ timeline, restrained }, { caller, callee }) {
    const outage = [...timeline.windows.values()].filter(
      (window) =>
        window.calls >= 5 &&
        window.failedCalls >= window.calls / 2 &&
        window.failedRetries >= window.retries * MOST,
    );
    const total = (key: keyof Window) => outage.reduce((sum, window) => sum + window[key], 0);
    const failedCalls = total('failedCalls');
    if (restrained > 0 || failedCalls < MIN_FAILED_CALLS || total('retriedCalls') < failedCalls * MOST)
      return null;
    return {
      severity: 'warning',
      size: total('failedRetries'),
      message: `${caller} goes on retrying at the full rate while ${callee} is down.`,
      evidence: `While most calls were failing, ${formatShare(total('retriedCalls') / failedCalls)} of ${formatCount(failedCalls)} failed calls were retried, and ${formatShare(total('failedRetries') / total('retries'))} of ${formatCount(total('retries'))} retries failed too.`,
      fix: `Give ${caller} a retry budget or a circuit breaker for ${callee}. In Node, STORMGAUGE_MODE=protect adds both.`,
    };
  },
};
