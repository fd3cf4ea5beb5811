/**
 * What each buffered span has added to the counts so far, kept in the span's own record. A trace is read several times
 * as it grows, and this is what stops a span from being counted twice.
 */
import { type BufferedSpan, LEDGER } from '../buffer/buffered-span.js';

const FLOW = LEDGER;
const FACTS = LEDGER + 1;
const FIELDS = LEDGER + 2;

/** The id of the flow in whose provisional counts it is, or 0. */
export function countedFlow({ ints, at }: BufferedSpan): number {
  return ints[at + FLOW] as number;
}

/** What it was counted as there: see `facts.ts`. */
export function countedFacts({ ints, at }: BufferedSpan): number {
  return ints[at + FACTS] as number;
}

export function setCounted({ ints, at }: BufferedSpan, flowId: number, facts: number): void {
  ints[at + FLOW] = flowId;
  ints[at + FACTS] = facts;
}

function field(shift: number, mask: number) {
  return {
    of: ({ ints, at }: BufferedSpan): number => ((ints[at + FIELDS] as number) >> shift) & mask,
    set: ({ ints, at }: BufferedSpan, value: number): void => {
      ints[at + FIELDS] = ((ints[at + FIELDS] as number) & ~(mask << shift)) | (value << shift);
    },
  };
}

/** What it has added to the settled counts. */
export const settledAs = field(0, 0xff);
/** What it was counted as among the requests. */
export const requestFacts = field(8, 0xff);
/** What it has added to its client's profile. */
export const observedAs = field(16, 0xffff);
