/** One try at a receiver. What it reports never holds the URL, a header or the answer's body. */
import { outcomeOfStatus } from '../../policy/classification.js';
import { isFailure, type Outcome, REJECTED, SUCCESS } from '../../policy/outcome.js';
import type { Endpoint } from './receiver.js';

export const TIMEOUT_MS = 10_000;
const LONGEST_WAIT_MS = 60_000;
/** These fault the message. Any other refusal faults the address or the credentials, which can be mended. */
const BAD_MESSAGE = new Set([400, 413, 422]);

export interface Answer {
  outcome: Outcome;
  problem: string | null;
}

export async function post({ url, headers }: Endpoint, body: unknown, signal: AbortSignal): Promise<Answer> {
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'stormgauge', ...headers },
      body: JSON.stringify(body),
      // A redirected POST becomes a GET, whose 200 would pass for a delivery.
      redirect: 'manual',
      signal,
    });
    await response.body?.cancel();
    if (response.ok) return { outcome: SUCCESS, problem: null };
    return { outcome: outcomeOf(response), problem: `it answered ${response.status}` };
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    const problem =
      name === 'TimeoutError' ? 'it did not answer in time' : `it cannot be reached (${cause?.code ?? name})`;
    return { outcome: { kind: 'unreachable' }, problem };
  }
}

function outcomeOf({ status, headers }: Response): Outcome {
  if (BAD_MESSAGE.has(status)) return REJECTED;
  if (status === 408) return { kind: 'timeout' };
  const outcome = outcomeOfStatus(status, (name) => headers.get(name), Date.now);
  if (!isFailure(outcome)) return { kind: 'unavailable', retryAfterMs: LONGEST_WAIT_MS };
  return {
    kind: outcome.kind,
    retryAfterMs: outcome.retryAfterMs && Math.min(outcome.retryAfterMs, LONGEST_WAIT_MS),
  };
}
