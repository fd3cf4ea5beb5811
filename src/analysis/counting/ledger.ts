/**
 * What each buffered span has added to the counts so far, kept in the span's own record. A trace is read several times
 * as it grows, and this is what stops a span from being counted twice.
 */
import { type BufferedSpan, LEDGER } from '../buffer/buffered-span.js';

const FLOW = LEDGER;
const FACTS = LEDGER + 1;
/** One byte each. */
const BYTES = LEDGER + 2;
const SHIFT = { settled: 0, receipt: 8, request: 16 } as const;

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

function byteAt(shift: number) {
  return {
    of: ({ ints, at }: BufferedSpan): number => ((ints[at + BYTES] as number) >> shift) & 0xff,
    set: ({ ints, at }: BufferedSpan, value: number): void => {
      ints[at + BYTES] = ((ints[at + BYTES] as number) & ~(0xff << shift)) | (value << shift);
    },
  };
}

/** What it has added to the settled counts. */
export const settledAs = byteAt(SHIFT.settled);
/** What its client's profile has learned from it. */
export const receipt = byteAt(SHIFT.receipt);
/** What it was counted as among the requests. */
export const requestFacts = byteAt(SHIFT.request);
