// What the defences report, whether the agent's gate or the Fastify plugin runs them.
import { ATTRIBUTE } from '../../conventions/attributes.js';
import type { RefusalReason } from '../../conventions/reasons.js';
import { contain } from '../faults.js';
import type { Sample } from '../telemetry/sample.js';
import { currentSpan } from '../telemetry/tracing.js';
import { gateLimit } from './gate.js';

const refusals = new Map<RefusalReason, { true: number; false: number }>();
const limits = new Set([gateLimit]);

/** Gives the attributes for the request's span. */
export function countRefusal(reason: RefusalReason, enforced: boolean): Record<string, string> {
  const counts = refusals.get(reason) ?? { true: 0, false: 0 };
  counts[`${enforced}`]++;
  refusals.set(reason, counts);
  return { [enforced ? ATTRIBUTE.refused : ATTRIBUTE.wouldRefuse]: reason };
}

/** The same where the request's span is already the current one, as in the Fastify plugin. */
export function reportRefusal(reason: RefusalReason, enforced: boolean): void {
  const attributes = countRefusal(reason, enforced);
  contain('span', () => currentSpan()?.setAttributes(attributes));
}

/** Returns the function that stops watching. */
export function watchLimit(read: () => number): () => void {
  limits.add(read);
  return () => limits.delete(read);
}

export function defenceSamples(): Sample[] {
  const samples: Sample[] = [];
  for (const [reason, counts] of refusals)
    for (const [enforced, count] of Object.entries(counts))
      if (count > 0) samples.push({ metric: 'refused', labels: { reason, enforced }, values: [count] });
  const limit = Math.min(...[...limits].map((read) => read()));
  if (Number.isFinite(limit))
    samples.push({ metric: 'concurrencyLimit', labels: {}, values: [Math.ceil(limit)] });
  return samples;
}
