/** The JSON API's answers, apart from HTTP, so that a program that embeds the collector reads the same ones. */
import type { Analysis } from '../../analysis/analysis.js';
import { type Acceptance, accepts } from '../../conventions/accepted-findings.js';
import type * as Answers from '../api-types.js';
import type { Alerting } from '../notify/alerting.js';
import { covers, sentenceOf } from '../notify/silences.js';
import type { Store } from '../store/store.js';
import type { Loss, Watch } from '../watch.js';
import { liveEdges } from './live-edges.js';
import { rationed } from './rationed.js';

const { version } = require('../../../package.json') as { version: string };

const MAX_CHAINS = 1000;

export const NO_SUCH_INCIDENT = 'No incident has this id. It may have passed its retention.';

const LOSSES: Record<Loss, string> = {
  shedding: 'Counts are partial: the collector is overloaded and has turned exports away.',
  evicting: 'Counts are partial: limits.spans was reached, so traces settle before all their spans are in.',
};

export class Api {
  /** Each adds its own entries to an incident's timeline as it is read. */
  readonly timelineSources: ((incident: Answers.Incident) => Answers.TimelineEntry[])[] = [];
  private readonly startedAtMs = Date.now();

  constructor(
    private readonly analysis: Analysis,
    private readonly alerting: Alerting,
    private readonly watch: Watch,
    private readonly store: Store,
    private readonly accepted: Acceptance[],
    private readonly changesNeedToken: boolean,
  ) {}

  readonly edges = rationed(
    (): Answers.EdgesAnswer => ({
      edges: liveEdges(this.analysis.edges(), this.watch.activity.flows, Date.now()),
    }),
  );

  readonly chains = rationed(
    (): Answers.ChainsAnswer => ({ chains: this.analysis.chains().slice(0, MAX_CHAINS) }),
  );

  readonly findings = rationed((): Answers.FindingsAnswer => {
    const isOpen = (finding: Answers.Finding) => !this.accepted.some((entry) => accepts(entry, finding));
    return { findings: this.analysis.findings().filter(isOpen) };
  });

  incidents(): Answers.IncidentsAnswer {
    const silences = this.alerting.silences.active(Date.now());
    return {
      incidents: this.alerting.incidents().map((incident) => {
        const { series, exampleTrace, ...listed } = incident;
        return { ...listed, ...this.handlingOf(incident, silences) };
      }),
    };
  }

  briefIncidents(): Answers.BriefIncidentsAnswer {
    return { incidents: this.incidents().incidents.map(({ timeline, advice, notes, ...brief }) => brief) };
  }

  incident(id: string): Answers.IncidentAnswer | null {
    const incident = this.alerting.incident(id);
    if (!incident) return null;
    const nowMs = Date.now();
    const handling = this.handlingOf(incident, this.alerting.silences.active(nowMs));
    const timeline: Answers.TimelineEntry[] = [
      ...incident.timeline,
      ...this.alerting.silences.timelineOf(incident, nowMs),
      ...this.timelineSources.flatMap((source) => source(incident)),
    ];
    if (handling.acknowledged) {
      const text = sentenceOf(handling.acknowledged, 'acknowledged the incident');
      timeline.push({ atMs: handling.acknowledged.atMs, kind: 'acknowledgement', text });
    }
    return { incident: { ...incident, ...handling, timeline: timeline.sort((a, b) => a.atMs - b.atMs) } };
  }

  silences(): Answers.SilencesAnswer {
    return { silences: this.alerting.silences.active(Date.now()) };
  }

  trace(id: string): Answers.TraceAnswer | null {
    if (!/^[0-9a-f]{32}$/i.test(id)) return null;
    const traceId = id.toLowerCase();
    const trace =
      this.analysis.exampleTrace(traceId) ??
      this.alerting.incidents().find(({ exampleTrace }) => exampleTrace?.traceId === traceId)?.exampleTrace;
    return trace ? { trace } : null;
  }

  status(): Answers.StatusAnswer {
    const { spans, held, caveats } = this.analysis.stats();
    const losses = this.watch.losses();
    const storeProblem = this.store.problem();
    const waiting = this.alerting.dispatcher.pending().filter(({ count }) => count > 0);
    return {
      status: {
        version,
        nowMs: Date.now(),
        startedAtMs: this.startedAtMs,
        spansReceived: spans,
        spansHeld: held,
        lastSpanAtMs: this.watch.lastSpanAtMs,
        changesNeedToken: this.changesNeedToken,
        partial: losses.length > 0,
        warnings: [
          ...(this.watch.working ? [] : ["Detection is failing. The collector's log says why."]),
          ...losses.map((loss) => LOSSES[loss]),
          ...(storeProblem ? [storeProblem] : []),
          ...waiting.map(({ receiver, count }) => `Alerts not yet delivered to ${receiver}: ${count}.`),
          ...caveats,
        ],
      },
    };
  }

  private handlingOf(incident: Answers.Incident, silences: Answers.Silence[]) {
    const silence = silences.find((each) => incident.status === 'firing' && covers(each, incident.rootCause));
    return { acknowledged: this.alerting.acknowledgementOf(incident), silenced: silence };
  }
}
