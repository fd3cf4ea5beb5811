/** An incident's figures. Each is a peak, and is marked as a floor for as long as the spans may understate it. */
import { worstCase } from '../graph/worst-case.js';
import type { Incident, IncidentHop } from '../incident.js';
import { sumOf } from '../lists.js';
import { UNTRACED } from '../names/service.js';
import { Evidence } from './evidence.js';
import { isAddress } from './identity.js';
import type { Verdict } from './judge.js';
import { ceilingOf, failingEdges, mainHops, reconcileHops, retryingEdges, rounded } from './paths.js';
import { possibleWeightOf } from './sampling.js';

/** Traces of this age have mostly ended, and peaks are taken over this many seconds of them. */
const MATURE = { ageSeconds: 8, seconds: 10 };
/** Fewer ordinary attempts than this make a ratio that is mostly noise. */
const ENOUGH_ORDINARY = 10;
const ENOUGH_TRACES = 3;
const UNFINISHED_SHARE = 0.1;
/** The newest traces speak for a storm if they show this many times the load that the whole ones do. */
const WORSENED = 1.25;
/** Retries that succeed this often are serving users, and cutting them would fail those. */
const USEFUL_RECOVERY_SHARE = 0.15;
const MAX_EDGES = 200;
const MAX_CALLERS = 50;

/** What the wording needs beside the incident. */
export interface Details {
  /** The deepest failing service, which later spans may show to be below the root cause. */
  cause: string;
  symptom: 'failing' | 'slow' | 'shedding';
  /** The route that suffers most. */
  worstEntry: { service: string; operation: string; share: number } | null;
  /** The share of retries that succeed, if that is enough to matter. */
  recoveryShare: number | null;
}

type LoadFigures = Pick<Incident, 'amplification' | 'amplificationIsFloor'>;
type HarmFigures = Pick<Incident, 'affected' | 'userFailureShare' | 'userFailureShareIsFloor'> &
  Pick<Details, 'worstEntry'>;

export class Figures {
  private worstEntry: Details['worstEntry'] = null;
  /** The peaks that come from whole traces, in numbers. An estimate is shown only while it exceeds them. */
  private firmLoad: LoadFigures | null = null;
  private firmHarm: HarmFigures | null = null;

  constructor(private readonly incident: Incident) {
    const { amplification, amplificationIsFloor, affected, userFailureShare, userFailureShareIsFloor } =
      incident;
    if (amplification === null) return;
    this.firmLoad = { amplification, amplificationIsFloor };
    this.firmHarm = { affected, userFailureShare, userFailureShareIsFloor, worstEntry: null };
  }

  measure({ evidence, kind, growth }: Omit<Verdict, 'level'>, partial: boolean): Details {
    const { incident } = this;
    const { group } = evidence;
    const mature = matureOf(evidence);
    const measured = mature ?? wholeOf(evidence);
    const lately = evidence.failures.traces.failing >= ENOUGH_TRACES ? evidence : measured;
    const { root } = lately;
    const name = group.root.name;
    const cause = isAddress(name) || isAddress(incident.rootCause) ? incident.rootCause : name;
    // A fault that has just got worse is not described by the whole traces of its milder past.
    const hasWorsened =
      evidence.hurtTraces >= ENOUGH_TRACES &&
      evidence.load.amplification > WORSENED * (mature?.load.amplification ?? Number.POSITIVE_INFINITY);
    const estimate = hasWorsened ? evidence : mature || this.firmLoad ? null : measured;

    for (const each of [measured, evidence])
      this.addEdges(each, (service) => (service === name ? cause : service));
    if (kind === 'suspected') incident.growth = Math.max(incident.growth ?? 0, growth ?? 0);
    else {
      if (mature) this.firmLoad = greaterLoad(this.firmLoad, loadOf(mature, partial));
      Object.assign(incident, greaterLoad(this.firmLoad, estimate && loadOf(estimate, partial)));
    }
    if (mature) this.firmHarm = greaterHarm(this.firmHarm, harmOf(mature, kind));
    // Behind a long backoff, requests fail only after their seconds have left the mature window.
    const harmed = estimate ?? (this.firmHarm?.userFailureShare ? null : wholeOf(evidence));
    const harm = greaterHarm(this.firmHarm, harmed && harmOf(harmed, kind));
    if (harm) {
      const { worstEntry, ...figures } = harm;
      Object.assign(incident, figures);
      this.worstEntry = worstEntry;
    }
    reconcileHops(incident);

    // The retries that are under way as an outage ends succeed, which says nothing of those before them.
    const mayHaveEnded = evidence.last > group.root.episode.lastSignSecond + 1;
    const recoveryShare = Math.min(lately.recoveryShare, mayHaveEnded ? measured.recoveryShare : 1);
    const areUseful = recoveryShare >= USEFUL_RECOVERY_SHARE;
    incident.cutFirst = incident.kind === 'storm' && !areUseful ? bestCut(incident) : null;
    return {
      cause,
      symptom:
        root.refused > root.failures / 2 ? 'shedding' : root.slow > root.failures / 2 ? 'slow' : 'failing',
      worstEntry: this.worstEntry,
      recoveryShare: areUseful ? recoveryShare : null,
    };
  }

  private addEdges(evidence: Evidence, nameOf: (service: string) => string): void {
    const { incident } = this;
    const named = <Edge extends { caller: string; callee: string }>(edge: Edge) => ({
      ...edge,
      callee: nameOf(edge.callee),
    });
    const hops = mainHops(evidence).map(named);
    if (hops.length >= incident.hops.length) {
      incident.hops = hops.map((hop) => withPeaks(hop, incident.hops));
      incident.path = [hops[0]?.caller ?? nameOf(evidence.group.root.name), ...hops.map((hop) => hop.callee)];
    }
    const callers = retryingEdges(evidence).map((edge) => withPeaks(named(edge), incident.callers));
    const all = [
      ...callers,
      ...incident.callers.filter((old) => !callers.some((caller) => isSameEdge(old, caller))),
    ];
    // A callee's newest spans pass for those of an untraced caller until the caller's own arrive.
    const isReal = (edge: Incident['edges'][number]) =>
      edge.caller !== UNTRACED ||
      !all.some(({ caller, callee }) => callee === edge.callee && caller !== UNTRACED);
    incident.callers = all.filter(isReal).slice(0, MAX_CALLERS);
    for (const { edge } of failingEdges(evidence)) {
      const seen = named({ caller: edge.caller, callee: edge.callee });
      if (incident.edges.length < MAX_EDGES && !incident.edges.some((old) => isSameEdge(old, seen)))
        incident.edges.push(seen);
    }
    incident.edges = incident.edges.filter(isReal);
  }
}

function isGrowing({ isYoung, failures: { traces } }: Evidence): boolean {
  return isYoung || traces.unfinished > UNFINISHED_SHARE * traces.failing;
}

function loadOf(evidence: Evidence, partial: boolean): LoadFigures {
  return {
    // Where first attempts were lost, as in a restart, the retries that remain seem to multiply without bound.
    amplification: rounded(Math.min(ceilingOf(evidence), evidence.load.amplification)),
    amplificationIsFloor: partial || evidence.healthyWeight > 1 || isGrowing(evidence),
  };
}

function greaterLoad(old: LoadFigures | null, fresh: LoadFigures | null): LoadFigures | null {
  return fresh && (fresh.amplification ?? 0) >= (old?.amplification ?? 0) ? fresh : old;
}

/** Users come first. Jobs are spoken of only when no user is hurt. */
function harmOf(evidence: Evidence, kind: Incident['kind']): HarmFigures | null {
  const { entries } = evidence;
  const hurt = entries.filter((entry) => entry.hurt > 0);
  const isJobs = (hurt.length > 0 ? hurt : entries).every(({ background }) => background);
  const own = entries.filter(({ background }) => background === isJobs);
  if (own.length === 0) return null;

  const services = new Set(own.map(({ endpoint }) => endpoint.service));
  const volumes = [...services]
    .flatMap((service) => [...evidence.log.of(service).entries.values()])
    .filter(({ background }) => background === isJobs)
    .map(({ volume }) => volume.total(evidence.first, evidence.last));
  const { group, first, last, healthyWeight } = evidence;
  const weight = Math.max(
    healthyWeight,
    kind === 'suspected' ? 1 : possibleWeightOf(group.root, first, last),
  );
  const ok = sumOf(volumes, (volume) => volume.ok);
  // The peak of many windows is the one in which chance let the fewest healthy requests through the sampler.
  const requests = sumOf(volumes, ({ all }) => all) + (weight - 1) * (ok + Math.sqrt(ok) + 1);
  const share = Math.min(1, sumOf(own, (entry) => entry.hurt) / (requests || 1));
  const { failing, unfinished } = evidence.failures.traces;
  const worst = own.reduce((most, entry) => (entry.hurt > most.hurt ? entry : most));
  const { service, operation } = worst.endpoint;
  return {
    affected: isJobs ? 'jobs' : 'users',
    // Requests that are still running are the likeliest to fail, so that none has failed yet says nothing.
    userFailureShare: share === 0 && unfinished > failing / 2 ? null : Number(share.toPrecision(3)),
    userFailureShareIsFloor: share > 0 && share < 1 && (isGrowing(evidence) || weight > 1),
    worstEntry:
      worst.hurtTraces >= ENOUGH_TRACES
        ? { service: service.name, operation, share: evidence.hurtShareAt([worst]) }
        : null,
  };
}

function greaterHarm(old: HarmFigures | null, fresh: HarmFigures | null): HarmFigures | null {
  if (!old?.userFailureShare || !fresh) return fresh ?? old;
  const share = fresh.userFailureShare ?? 0;
  if (fresh.affected !== old.affected) return fresh.affected === 'users' && share > 0 ? fresh : old;
  return share >= old.userFailureShare ? fresh : old;
}

/** Null while the storm is too young or too sparse for it. Its first and last seconds are a mix, so they are left out. */
function matureOf({ group, log, background, last }: Evidence): Evidence | null {
  const until = Math.min(last - MATURE.ageSeconds, group.root.episode.lastSignSecond - 1);
  const onset = group.root.episode.onsetSecond + 1;
  for (const seconds of [MATURE.seconds, 6 * MATURE.seconds]) {
    const first = Math.max(onset, until - seconds + 1);
    if (until - first < 2) return null;
    const mature = new Evidence(group, log, background, first, until, false);
    if (mature.load.ordinary >= ENOUGH_ORDINARY && mature.failures.traces.failing >= ENOUGH_TRACES)
      return mature;
    if (first === onset) break;
  }
  return null;
}

function wholeOf({ group, log, background, last }: Evidence): Evidence {
  const { onsetSecond, lastSignSecond } = group.root.episode;
  const isYoung = last - lastSignSecond < MATURE.ageSeconds;
  const inner = new Evidence(
    group,
    log,
    background,
    onsetSecond + 1,
    lastSignSecond - Number(!isYoung),
    isYoung,
  );
  if (inner.hurtTraces >= ENOUGH_TRACES) return inner;
  return new Evidence(group, log, background, onsetSecond, lastSignSecond, isYoung);
}

function isSameEdge(a: Incident['edges'][number], b: Incident['edges'][number]): boolean {
  return a.caller === b.caller && a.callee === b.callee;
}

function withPeaks(hop: IncidentHop, earlier: IncidentHop[]): IncidentHop {
  const before = earlier.find((old) => isSameEdge(old, hop));
  return {
    ...hop,
    maxAttempts: Math.max(hop.maxAttempts, before?.maxAttempts ?? 0),
    amplification: Math.max(hop.amplification ?? 0, before?.amplification ?? 0),
  };
}

/** The hop whose retries, if removed, leave the lowest worst case. Of equals, the one furthest from the root cause. */
function bestCut({ hops, callers }: Incident): Incident['cutFirst'] {
  const cuts = hops.flatMap((hop, index) =>
    hop.maxAttempts > 1 ? [{ hop, left: worstCase(hops, index) }] : [],
  );
  const best = cuts.sort((a, b) => a.left - b.left)[0]?.hop ?? callers[0];
  return best ? { caller: best.caller, callee: best.callee } : null;
}
