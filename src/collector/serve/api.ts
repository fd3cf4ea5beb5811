/** The JSON API's answers, apart from HTTP, so that a program that embeds the collector reads the same ones. */
import type { Analysis } from '../../analysis/analysis.js';
import { type Acceptance, accepts } from '../../analysis/findings/accepted.js';
import { RULE_TITLES } from '../../analysis/findings/rules.js';
import type { Access } from '../access.js';
import type * as Answers from '../api-types.js';
import type { Control } from '../control/control.js';
import { sendersOf } from '../control/traffic.js';
import type { History } from '../history/history.js';
import type { Alerting } from '../notify/alerting.js';
import { covers } from '../notify/silences.js';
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

export interface ApiSources {
  analysis: Analysis;
  alerting: Alerting;
  history: History;
  watch: Watch;
  store: Store;
  control: Control;
  accepted: Acceptance[];
  access: Access;
}

export class Api {
  private readonly startedAtMs: number;
  private readonly protectionByPeriod = new Map<Answers.EvidencePeriod, () => Answers.ProtectionAnswer>();

  constructor(private readonly sources: ApiSources) {
    this.startedAtMs = this.nowMs();
  }

  readonly edges = rationed(
    (): Answers.EdgesAnswer => ({
      edges: liveEdges(this.sources.analysis.edges(), this.sources.watch.activity.flows, this.nowMs()),
    }),
  );

  readonly chains = rationed(
    (): Answers.ChainsAnswer => ({ chains: this.sources.history.chains().slice(0, MAX_CHAINS) }),
  );

  readonly findings = rationed((): Answers.FindingsAnswer => {
    const isOpen = (finding: Answers.Finding) =>
      !this.sources.accepted.some((entry) => accepts(entry, finding));
    const open = this.sources.history.findings().filter(isOpen);
    return { findings: open.map((each) => ({ ...each, title: RULE_TITLES.get(each.rule) ?? each.rule })) };
  });

  readonly routes = rationed((): Answers.RoutesAnswer => ({ routes: this.sources.analysis.routes() }));

  protection(period: Answers.EvidencePeriod): Answers.ProtectionAnswer {
    const answer =
      this.protectionByPeriod.get(period) ??
      rationed(() => this.sources.history.protection(period, this.nowMs()));
    this.protectionByPeriod.set(period, answer);
    return answer();
  }

  incidents(): Answers.IncidentsAnswer {
    const silences = this.sources.alerting.silences.active(this.nowMs());
    return {
      incidents: this.sources.alerting.incidents().map((incident) => {
        const { series, exampleTrace, ...listed } = incident;
        return { ...listed, ...this.handlingOf(incident, silences) };
      }),
    };
  }

  briefIncidents(): Answers.BriefIncidentsAnswer {
    return { incidents: this.incidents().incidents.map(({ timeline, advice, notes, ...brief }) => brief) };
  }

  incident(id: string): Answers.IncidentAnswer | null {
    const incident = this.sources.alerting.incident(id);
    if (!incident) return null;
    const nowMs = this.nowMs();
    const handling = this.handlingOf(incident, this.sources.alerting.silences.active(nowMs));
    const timeline: Answers.TimelineEntry[] = [
      ...incident.timeline,
      ...this.sources.alerting.silences.timelineOf(incident, nowMs),
      ...this.sources.alerting.acknowledgements.timelineOf(incident),
      ...this.sources.control.timelineOf(incident, nowMs),
    ];
    return { incident: { ...incident, ...handling, timeline: timeline.sort((a, b) => a.atMs - b.atMs) } };
  }

  silences(): Answers.SilencesAnswer {
    const { alerting } = this.sources;
    return { silences: alerting.silences.active(this.nowMs()).map((silence) => alerting.shown(silence)) };
  }

  audit(): Answers.AuditAnswer {
    const { alerting, control } = this.sources;
    const nowMs = this.nowMs();
    const entries = [
      ...control.audit(nowMs).audit,
      ...alerting.silences.audit(nowMs),
      ...alerting.incidents().flatMap((incident) => alerting.acknowledgements.auditOf(incident)),
    ];
    return { audit: entries.sort((a, b) => b.atMs - a.atMs) };
  }

  services(): Answers.ServicesAnswer {
    const senders = [...sendersOf(this.sources.watch.activity)].sort(([a], [b]) => (a < b ? -1 : 1));
    return { services: senders.map(([service, lastSpanAtMs]) => ({ service, lastSpanAtMs })) };
  }

  trace(id: string): Answers.TraceAnswer | null {
    if (!/^[0-9a-f]{32}$/i.test(id)) return null;
    const traceId = id.toLowerCase();
    const trace =
      this.sources.analysis.exampleTrace(traceId) ??
      this.sources.history.exampleTrace(traceId) ??
      this.sources.alerting.incidents().find(({ exampleTrace }) => exampleTrace?.traceId === traceId)
        ?.exampleTrace;
    return trace ? { trace } : null;
  }

  status(): Answers.StatusAnswer {
    const { spans, bufferedSpans, caveats } = this.sources.analysis.stats();
    const losses = this.sources.watch.losses();
    const storeProblem = this.sources.store.problem();
    const waiting = this.sources.alerting.dispatcher.pending().filter(({ count }) => count > 0);
    return {
      status: {
        version,
        nowMs: this.nowMs(),
        startedAtMs: this.startedAtMs,
        spansReceived: spans,
        spansHeld: bufferedSpans,
        lastSpanAtMs: this.sources.watch.lastSpanAtMs,
        changesNeedToken: this.sources.access.changesNeedToken,
        ingestNeedsToken: this.sources.access.requires('ingest'),
        refusals: this.sources.access.refusals,
        partial: losses.length > 0,
        warnings: [
          ...(this.sources.watch.working ? [] : ["Detection is failing. The collector's log says why."]),
          ...losses.map((loss) => LOSSES[loss]),
          ...(storeProblem ? [storeProblem] : []),
          ...waiting.map(({ receiver, count }) => `Alerts not yet delivered to ${receiver}: ${count}.`),
          ...caveats,
        ],
      },
    };
  }

  private handlingOf(incident: Answers.Incident, silences: Answers.Silence[]) {
    const { alerting } = this.sources;
    const silence = silences.find((each) => covers(each, incident.rootCause));
    const acknowledgements = alerting.acknowledgements.standing(incident);
    return {
      acknowledged: acknowledgements[0],
      acknowledgements,
      silenced: silence && alerting.shown(silence),
    };
  }

  private nowMs(): number {
    return this.sources.store.clock.nowMs();
  }
}
