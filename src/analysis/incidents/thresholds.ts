/** The `incidents` section of the configuration: what an operator may tune. Everything else adapts to the traffic. */
import { z } from 'zod';
import { duration, share } from '../../conventions/settings-file.js';

const factor = z.number().gt(1, 'expected a factor above 1, such as 1.5');
const pattern = z.string().min(1).default('*');
const ignoredEdge = z
  .strictObject({ caller: pattern, callee: pattern })
  .refine(
    ({ caller, callee }) => caller !== '*' || callee !== '*',
    'this would ignore every edge: name a caller or a callee',
  );

export const incidentsSection = z
  .strictObject({
    /** The amplification on a failing callee from which there is a storm. */
    amplification: factor.default(1.5),
    /** The share of an entry operation's requests that must fail for a storm to be critical. */
    userFailureShare: share.default(0.1),
    /** Distinct traces that must retry, so that one wild request opens nothing. */
    minTraces: z.int().min(1).default(4),
    /** How many times over failing arrivals must climb for a storm to be suspected. */
    arrivalGrowth: factor.default(1.75),
    /** How long a storm that spares the users must last before it is a warning. */
    warningAfter: duration.default(10_000),
    /** How long the root cause must be well. With the default, a fault with lulls of up to 30 s pages once. */
    resolveAfter: duration.refine((ms) => ms >= 2000, 'expected at least 2s').default(35_000),
    /** Edges that incidents do not see. `*` stands for any text. */
    ignore: z.array(ignoredEdge).default([]),
  })
  .transform(({ warningAfter, resolveAfter, ...rest }) => ({
    ...rest,
    warningAfterMs: warningAfter,
    resolveAfterMs: resolveAfter,
  }));

export type Thresholds = z.output<typeof incidentsSection>;

/** How long detection waits for late spans. Every service has reported by then, even at an SDK's default of 5 s. */
export const LATE_SECONDS = 6;

export function isIgnored({ ignore }: Thresholds, edge: { caller: string; callee: string }): boolean {
  return ignore.some(({ caller, callee }) => matches(caller, edge.caller) && matches(callee, edge.callee));
}

/** Matches a glob with only `*`, in any letter case. A regular expression could backtrack badly on a long name. */
function matches(pattern: string, name: string): boolean {
  const [head = '', ...rest] = pattern.toLowerCase().split('*');
  const text = name.toLowerCase();
  const tail = rest.pop();
  if (tail === undefined) return text === head;
  let position = text.startsWith(head) ? head.length : -1;
  for (const part of rest) {
    const found = position < 0 ? -1 : text.indexOf(part, position);
    position = found < 0 ? -1 : found + part.length;
  }
  return position >= 0 && text.slice(position).endsWith(tail);
}
