import type { Activity } from '../activity.js';
import type { ExampleTrace } from '../results.js';

/** What the detector is shown at each look. */
export interface Observation {
  activity: Activity;
  /** The collector has lately dropped spans. */
  partial: boolean;
  exampleTrace(traceId: string): ExampleTrace | null;
}
