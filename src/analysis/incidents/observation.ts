import type { Snapshot } from '../recent/snapshot.js';
import type { ExampleTrace } from '../results.js';

/** What the detector is shown at each look. */
export interface Observation {
  activity: Snapshot;
  /** The collector has lately dropped spans. */
  partial: boolean;
  exampleTrace(traceId: string): ExampleTrace | null;
}
