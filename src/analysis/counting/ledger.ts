/**
 * What each buffered span has added to the counts so far, kept in the span's own record. A trace is read several times
 * as it grows, and this is what stops a span from being counted twice.
 */
import { type BufferedSpan, LEDGER } from '../buffer/buffered-span.js';

function field(word: number, shift = 0, mask = -1) {
  return {
    of: ({ ints, at }: BufferedSpan): number => ((ints[at + word] as number) >> shift) & mask,
    set: ({ ints, at }: BufferedSpan, value: number): void => {
      ints[at + word] = ((ints[at + word] as number) & ~(mask << shift)) | (value << shift);
    },
  };
}

/** The id of the flow in whose provisional counts it is, or 0. */
export const countedFlow = field(LEDGER);
/** What it was counted as there: see `facts.ts`. */
export const countedFacts = field(LEDGER + 1);
/** What it has added to the settled counts. */
export const settledAs = field(LEDGER + 2, 0, 0x7f);
/** 1 once it has been offered to the history of loose requests. */
export const offeredAsLoose = field(LEDGER + 2, 7, 1);
/** What it was counted as among the requests. */
export const requestFacts = field(LEDGER + 2, 8, 0xff);
/** What it has added to its client's profile. */
export const observedAs = field(LEDGER + 2, 16, 0xffff);
