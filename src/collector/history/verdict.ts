/** Whether `protect` is safe for one row of evidence, and why, in a sentence or three. */
import { counted, formatCount, formatShare, formatTimes } from '../../conventions/format.js';
import type { Measured, ProtectionRow, ProtectionVerdict } from '../api-types.js';
import type { ProtectionTally } from './tally.js';

/**
 * If none of this many calls would have been lost, the true share is under 3%, at 95% confidence (the rule of three).
 */
const MIN_CALLS = 100;
/** A few stray failures never bring the policy into play, so they do not test it. */
const MIN_FAILURES = 10;
/**
 * Even a sound policy loses the few calls between a recovery and the next probe. Losses count as costly only past these
 * thresholds.
 */
const COSTLY = { lostCalls: 3, shareOfStopped: 0.02, shareOfCalls: 0.01 };
const STANDARD_ERRORS = 3;

const REMEDIES: Record<string, string> = {
  'budget-exhausted': 'Its retries work, so give it a larger budget',
  'breaker-open': 'It still serves some calls when its breaker opens, so loosen the breaker',
  'retry-limit': 'Its later retries work, so raise retry.limit',
  'concurrency-limit': 'It serves calls beyond the limit that its timeouts set, so lengthen the timeout',
  deadline: 'It answers after the deadline, so lengthen that',
  overloaded: 'It served them, so raise inbound.shedding or make it adaptive',
  'client-concurrency': 'It served them, so raise inbound.clients.concurrency',
  'client-retries': 'It served them, so raise inbound.clients.retries',
};

export type ProtectionFigures = Omit<ProtectionRow, 'verdict' | 'config'>;

/** Each bucket is judged alone, so that a week of health cannot dilute an hour of harm. */
export function verdictOf(row: ProtectionFigures, buckets: ProtectionTally[]): ProtectionVerdict {
  const isInbound = row.dependency === null;
  const noun = isInbound ? 'request' : 'call';
  if (row.isMixed && row.measured.observe && row.measured.protect)
    return compared(row.measured.observe, row.measured.protect, noun);
  if (row.mode === 'protect') return { kind: 'protected', text: enforcedText(row) };
  const stopped = isInbound
    ? `refused ${shareOf(row.wouldRefuse, row.attempts, 'request')}`
    : `denied ${shareOf(row.wouldDeny, row.attempts, 'attempt')}`;
  const cost = `${counted(row.usersCost, noun)} that succeeded would have failed`;
  const verdict = (kind: ProtectionVerdict['kind'], text: string) => ({ kind, text });
  const calls = counted(row.calls, noun);
  if (buckets.some(isCostly) || isCostly({ lost: row.usersCost, stopped: row.loadSaved }))
    return verdict('costly', `Not safe: protect would have ${stopped}, and ${cost}. ${remedyFor(row)}`);
  if (row.calls < MIN_CALLS)
    return verdict(
      'too-little-traffic',
      `Too early to say: ${calls} under observe, and a verdict needs ${MIN_CALLS}.`,
    );
  if (!isInbound && row.failures < MIN_FAILURES) {
    const failed = `${row.failures === 0 ? 'none' : `only ${row.failures}`} of ${counted(row.attempts, 'attempt')} failed`;
    const text = `Not yet tested: ${failed}, so this says nothing of an outage. \`stormgauge drill\` can cause one.`;
    return verdict('untested', text);
  }
  const safe = (deed: string) => verdict('safe', `Safe: protect would have ${deed}.`);
  if (row.loadSaved > 0)
    return safe(`${stopped}, and ${row.usersCost === 0 ? 'none of those succeeded' : cost}`);
  if (row.wouldHold > 0) return safe(`delayed ${counted(row.wouldHold, 'attempt')}, and denied none`);
  return safe(`changed none of ${calls}`);
}

/**
 * Compares the calls that really failed under each mode. The two shares differ if they are `STANDARD_ERRORS` apart, by
 * the two-proportion z-test, and also at least `COSTLY.shareOfCalls` apart.
 */
function compared(observe: Measured, protect: Measured, noun: string): ProtectionVerdict {
  const shareIn = ({ failedCalls, calls }: Measured) => failedCalls / calls;
  const pooled = (observe.failedCalls + protect.failedCalls) / (observe.calls + protect.calls);
  const error = Math.sqrt(pooled * (1 - pooled) * (1 / observe.calls + 1 / protect.calls));
  const isWorse =
    shareIn(protect) - shareIn(observe) > Math.max(STANDARD_ERRORS * error, COSTLY.shareOfCalls);
  const side = (each: Measured) =>
    `${shareOf(each.failedCalls, each.calls, noun)} failed, at ${formatTimes(each.attempts / each.calls)} the load`;
  const text = `Under protect, ${side(protect)}. Under observe, ${side(observe)}.`;
  return isWorse
    ? { kind: 'costly', text: `Not safe: ${text.charAt(0).toLowerCase()}${text.slice(1)}` }
    : { kind: 'protected', text };
}

function isCostly({ lost = 0, stopped = 0 }: ProtectionTally): boolean {
  return lost >= COSTLY.lostCalls && lost >= stopped * COSTLY.shareOfStopped;
}

function shareOf(part: number, whole: number, noun: string): string {
  return `${formatCount(part)} of ${counted(whole, noun)} (${formatShare(part / whole)})`;
}

function remedyFor({ reasons }: ProtectionFigures): string {
  const [worst] = reasons.filter(({ action }) => action !== 'hold').sort((a, b) => b.succeeded - a.succeeded);
  const remedy = REMEDIES[worst?.reason ?? ''];
  return remedy ? `${remedy}, and observe again.` : 'Keep it under observe.';
}

function enforcedText({ dependency, enforced, measured }: ProtectionFigures): string {
  const { attempts, held, denied, refused } = enforced;
  if (dependency === null)
    return `Under protect: it refused ${shareOf(refused, refused + attempts, 'request')}.`;
  const failed = measured.protect
    ? ` ${shareOf(measured.protect.failedCalls, measured.protect.calls, 'call')} failed.`
    : '';
  return `Under protect: ${counted(attempts, 'attempt')} sent, ${formatCount(held)} held and ${formatCount(denied)} denied.${failed}`;
}
