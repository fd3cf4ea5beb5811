import { accepts } from '../../analysis/findings/accepted.js';
import { RULE_TITLES } from '../../analysis/findings/rules.js';
import type * as Answers from '../api-types.js';
import { sendersOf } from '../control/traffic.js';
import { covers } from '../notify/silences.js';
import type { Loss } from '../observer.js';
import type { Parts } from '../parts.js';
import { cachedIfSlow } from './cached-if-slow.js';
import { liveEdges } from './live-edges.js';

const { version } = require('../../../package.json') as { version: string };

const MAX_CHAINS = 1000;

const LOSSES: Record<Loss, string> = {
  shedding: 'Counts are partial: the collector is overloaded and has turned exports away.',
  evicting: 'Counts are partial: limits.spans was reached, so traces settle before all their spans are in.',
};

export type Api = ReturnType<typeof createApi>;

export function createApi({ settings, access, store, analysis, watch, alerting, history, control }: Parts) {
  const { silences, acknowledgements } = alerting;
  const nowMs = () => store.clock.nowMs();
  const startedAtMs = nowMs();

  /** What people have done about the incident. */
  function handlingOf(incident: Answers.Incident, activeSilences: Answers.Silence[]) {
    const silence = activeSilences.find((each) => covers(each, incident.rootCause));
    const standing = acknowledgements.standing(incident);
    return {
      acknowledged: standing[0],
      acknowledgements: standing,
      silenced: silence && alerting.shown(silence),
    };
  }

  const protectionOver = (period: Answers.EvidencePeriod) =>
    cachedIfSlow(() => history.protection(period, nowMs()));

  return {
    edges: cachedIfSlow(
      (): Answers.EdgesAnswer => ({ edges: liveEdges(analysis.edges(), watch.activity.flows, nowMs()) }),
    ),
    chains: cachedIfSlow((): Answers.ChainsAnswer => ({ chains: history.chains().slice(0, MAX_CHAINS) })),
    routes: cachedIfSlow((): Answers.RoutesAnswer => ({ routes: analysis.routes() })),
    fleet: cachedIfSlow(() => control.services(nowMs())),
    orders: () => control.list(nowMs()),
    protection: { hour: protectionOver('hour'), day: protectionOver('day'), week: protectionOver('week') },

    findings: cachedIfSlow((): Answers.FindingsAnswer => {
      const open = history
        .findings()
        .filter((each) => !settings.accepted.some((entry) => accepts(entry, each)));
      return { findings: open.map((each) => ({ ...each, title: RULE_TITLES.get(each.rule) ?? each.rule })) };
    }),

    incidents(): Answers.IncidentsAnswer {
      const activeSilences = silences.active(nowMs());
      const incidents = alerting.incidents().map((incident) => {
        const { series, exampleTrace, ...listed } = incident;
        return { ...listed, ...handlingOf(incident, activeSilences) };
      });
      return { incidents };
    },

    briefIncidents(): Answers.BriefIncidentsAnswer {
      return { incidents: this.incidents().incidents.map(({ timeline, advice, notes, ...brief }) => brief) };
    },

    incident(incident: Answers.Incident): Answers.IncidentAnswer {
      const timeline: Answers.TimelineEntry[] = [
        ...incident.timeline,
        ...silences.timelineOf(incident, nowMs()),
        ...acknowledgements.timelineOf(incident),
        ...control.timelineOf(incident, nowMs()),
      ].sort((a, b) => a.atMs - b.atMs);
      return { incident: { ...incident, ...handlingOf(incident, silences.active(nowMs())), timeline } };
    },

    silences: (): Answers.SilencesAnswer => ({
      silences: silences.active(nowMs()).map((each) => alerting.shown(each)),
    }),

    audit(): Answers.AuditAnswer {
      const entries = [
        ...control.audit(nowMs()).audit,
        ...silences.audit(nowMs()),
        ...alerting.incidents().flatMap((incident) => acknowledgements.auditOf(incident)),
      ];
      return { audit: entries.sort((a, b) => b.atMs - a.atMs) };
    },

    services(): Answers.ServicesAnswer {
      const senders = [...sendersOf(watch.activity)].sort(([a], [b]) => (a < b ? -1 : 1));
      return { services: senders.map(([service, lastSpanAtMs]) => ({ service, lastSpanAtMs })) };
    },

    trace(id: string): Answers.TraceAnswer | null {
      if (!/^[0-9a-f]{32}$/i.test(id)) return null;
      const traceId = id.toLowerCase();
      const trace =
        analysis.exampleTrace(traceId) ??
        history.exampleTrace(traceId) ??
        alerting.incidents().find(({ exampleTrace }) => exampleTrace?.traceId === traceId)?.exampleTrace;
      return trace ? { trace } : null;
    },

    status(): Answers.StatusAnswer {
      const { spans, bufferedSpans, caveats } = analysis.stats();
      const losses = watch.losses();
      const storeProblem = store.problem();
      const waiting = alerting.dispatcher.pending().filter(({ count }) => count > 0);
      const status = {
        version,
        nowMs: nowMs(),
        startedAtMs,
        spansReceived: spans,
        spansHeld: bufferedSpans,
        lastSpanAtMs: watch.lastSpanAtMs,
        changesNeedToken: access.changesNeedToken,
        ingestNeedsToken: access.requires('ingest'),
        refusals: access.refusals,
        partial: losses.length > 0,
        warnings: [
          ...(watch.working ? [] : ["Detection is failing. The collector's log says why."]),
          ...losses.map((loss) => LOSSES[loss]),
          ...(storeProblem ? [storeProblem] : []),
          ...waiting.map(({ receiver, count }) => `Alerts not yet delivered to ${receiver}: ${count}.`),
          ...caveats,
        ],
      };
      return { status };
    },
  };
}
