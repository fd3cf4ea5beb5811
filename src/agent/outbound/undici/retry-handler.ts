// The RetryAgent and the retry interceptor give up on an error whose code is not on their list, though their loop
// might outlast the fault. So a denial is shown to their rule with no code, and reaches the application unchanged.
import type { DenialReason } from '../../../conventions/reasons.js';
import { DeniedError } from '../../../policy/denied-error.js';

type Rule = (error: unknown, context: unknown, decide: (error?: unknown) => void) => unknown;

/** Those that end when the dependency is back. */
const PASSING = new Set<DenialReason>([
  'breaker-open',
  'budget-exhausted',
  'told-not-to-retry',
  'inside-retry',
]);

export function patchRetryHandler(RetryHandler: Record<symbol, Rule>): void {
  const key = Object.getOwnPropertySymbols(RetryHandler).find(
    ({ description }) => description === 'retry agent default retry',
  );
  const rule = key && RetryHandler[key];
  if (!key || !rule) return;
  RetryHandler[key] = (error, context, decide) =>
    error instanceof DeniedError && PASSING.has(error.reason)
      ? rule(new Error(error.message), context, (last) => decide(last && error))
      : rule(error, context, decide);
}
