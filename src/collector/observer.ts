/** What the detector is shown at each evaluation, or "look". `collect` and `replay` each pass in their own time. */
import { Analysis } from '../analysis/analysis.js';
import type { Observation } from '../analysis/incidents/observation.js';
import { isIgnored } from '../analysis/incidents/thresholds.js';
import type { AnalysisOptions } from '../analysis/options.js';
import type { Settings } from './settings.js';

export const LOOK_EVERY_MS = 250;
/** After spans are lost, the recent counts are marked as partial for this long. */
const PARTIAL_MS = 30_000;

/** `shedding`: exports were turned away. `evicting`: spans were let go before their time. */
export type Loss = 'shedding' | 'evicting';

export function liveAnalysis(
  { settleMs, limits, incidents }: Settings,
  listeners: Pick<AnalysisOptions, 'onSettledTry' | 'onSettledRequest'> = {},
): Analysis {
  return new Analysis({
    ...listeners,
    settleMs: Math.min(settleMs, limits.keepMs),
    keepMs: limits.keepMs,
    idleMs: limits.idleMs,
    maxSpans: limits.spans,
    maxServices: limits.services,
    maxEdges: limits.edges,
    maxFlows: limits.flows,
    isIgnored: incidents.ignore.length > 0 ? (edge) => isIgnored(incidents, edge) : null,
  });
}

export class Observer {
  private readonly lostAtMs = new Map<Loss, number>();
  private evictions = 0;

  constructor(private readonly analysis: Analysis) {}

  noteLoss(loss: Loss, nowMs: number): void {
    this.lostAtMs.set(loss, nowMs);
  }

  /** Why counts are partial at present, if they are. */
  losses(nowMs: number): Loss[] {
    return [...this.lostAtMs].filter(([, atMs]) => nowMs - atMs < PARTIAL_MS).map(([loss]) => loss);
  }

  observe(nowMs: number): Observation {
    const { analysis } = this;
    const { evictions } = analysis;
    if (evictions > this.evictions) this.noteLoss('evicting', nowMs);
    this.evictions = evictions;
    return {
      activity: analysis.activity(nowMs),
      exampleTrace: (traceId) => analysis.exampleTrace(traceId),
      partial: this.losses(nowMs).length > 0,
    };
  }
}
