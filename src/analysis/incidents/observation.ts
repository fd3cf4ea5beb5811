import type { Snapshot } from '../recent/snapshot.js';
import type { ExampleTrace } from '../results.js';

/** What the detector is shown at each evaluation. */
export interface Observation {
  activity: Snapshot;
  /** The collector has lately dropped spans. */
  partial: boolean;
  exampleTrace(traceId: string): ExampleTrace | null;
}

/** One evaluation: an observation, and its time. */
export type Evaluation = Observation & { nowMs: number };
