/** Keeps a `Fault` for each service that fails at all, and groups those that are one fault seen at several depths. */
import { sumOf } from '../lists.js';
import { OTHER, type Service } from '../names/service.js';
import type { FailureLog } from '../recent/failure-log.js';
import { HISTORY_SECONDS } from '../recent/history.js';
import { secondOf } from '../recent/seconds.js';
import { type Background, type Episode, Fault, SYMPTOMS } from './fault.js';
import { EXPORT_ROUND_SECONDS } from './thresholds.js';

const AGE_EVERY_SECONDS = 20;
const FORGET_AFTER_MS = 3_600_000;
/** An episode with no incident ends after this long without a sign. */
const PENDING_LULL_MS = 45_000;
const COMPARED_SECONDS = 30;
/** A service's failures are echoes if it passes on at least this many for each that seems its own. */
const PASSED_ON_SHARE = 0.2;

export type Failing = Fault & { episode: Episode };

/** A failing service, and the services above it whose failures are its doing, though their traces do not show it. */
export interface Group {
  root: Failing;
  echoes: Failing[];
}

export class Faults {
  private readonly faults = new Map<Service, { fault: Fault; changedAtMs: number }>();
  private readonly failing = new Set<Fault>();
  private rates = new Map<Fault, Background>();
  private ratesAtSecond = Number.NEGATIVE_INFINITY;
  private agedAtSecond = Number.NEGATIVE_INFINITY;
  private watchingSinceSecond = Number.POSITIVE_INFINITY;
  private requestsPerSecond = 0;
  private totals = { all: NO_BACKGROUND, first: NO_BACKGROUND, second: NO_BACKGROUND };

  /** `prepare` sees each fault as it is made. `isOpen`: an incident depends on it. */
  constructor(
    private readonly prepare: (fault: Fault) => void,
    private readonly isOpen: (fault: Fault) => boolean,
  ) {}

  /** Returns the failing services that have been blamed for something new. */
  update(log: FailureLog, nowMs: number): Set<Fault> {
    const nowSecond = secondOf(nowMs);
    const changed = [...log.takeChanged()].filter(({ service }) => service.plainName !== OTHER);
    const firstSecond = log.requests.rows[0]?.second ?? (changed.length > 0 ? nowSecond : Infinity);
    this.watchingSinceSecond = Math.min(this.watchingSinceSecond, firstSecond);
    const faults = changed.map((serviceLog) => {
      const first = Math.max(this.watchingSinceSecond, nowSecond - HISTORY_SECONDS);
      const fault = this.faults.get(serviceLog.service)?.fault ?? new Fault(serviceLog, log, first);
      fault.log = serviceLog;
      this.faults.set(serviceLog.service, { fault, changedAtMs: nowMs });
      this.prepare(fault);
      return fault;
    });
    if (nowSecond - this.agedAtSecond >= AGE_EVERY_SECONDS) this.age(nowMs);
    // At first the estate's picture changes with every trace.
    const everySeconds = Math.min(EXPORT_ROUND_SECONDS, (nowSecond - this.watchingSinceSecond) / 10);
    if (faults.length > 0 && nowSecond - this.ratesAtSecond >= everySeconds) this.measure(log, nowSecond);
    for (const fault of faults) {
      fault.update(this.backgroundOf(fault), this.isOpen(fault), nowMs);
      if (fault.episode) this.failing.add(fault);
    }
    for (const fault of this.failing) {
      if (fault.episode && !this.isOpen(fault) && nowMs - fault.episode.lastSignAtMs > PENDING_LULL_MS)
        fault.endEpisode(false);
      if (!fault.episode) this.failing.delete(fault);
    }
    return new Set(faults.filter(({ episode }) => episode));
  }

  /** Leaves out this service and the worst other, so that one chronic fault or a second storm does not set it. */
  backgroundOf(fault: Fault): Background {
    const { all, first, second } = this.totals;
    const own = this.rates.get(fault) ?? NO_BACKGROUND;
    const background = { ...NO_BACKGROUND };
    for (const symptom of SYMPTOMS) {
      const worstOther = own[symptom] === first[symptom] ? second[symptom] : first[symptom];
      const others = Math.max(0, all[symptom] - own[symptom] - worstOther);
      background[symptom] = others / (others + this.requestsPerSecond || 1);
    }
    return background;
  }

  groups(nowSecond: number): Group[] {
    const failing = [...this.failing].filter((fault): fault is Failing => fault.episode !== null);
    const sources = failing.length > 1 ? sourcesOf(failing, nowSecond) : new Map<Failing, Failing>();
    const groups = new Map<Failing, Group>();
    for (const fault of failing) {
      const chain = [fault];
      for (let next = sources.get(fault); next && !chain.includes(next); next = sources.get(next))
        chain.push(next);
      const last = chain.at(-1) as Failing;
      // In a circle, whichever was met first stands for it.
      const root = (sources.has(last) && chain.find((member) => groups.has(member))) || last;
      const group = groups.get(root) ?? { root, echoes: [] };
      groups.set(root, group);
      if (root !== fault) group.echoes.push(fault);
    }
    return [...groups.values()];
  }

  private age(nowMs: number): void {
    this.agedAtSecond = secondOf(nowMs);
    for (const [service, { fault, changedAtMs }] of this.faults) {
      fault.age(this.agedAtSecond);
      if (!fault.episode && nowMs - changedAtMs > FORGET_AFTER_MS) this.faults.delete(service);
    }
  }

  private measure({ requests }: FailureLog, nowSecond: number): void {
    const watched = Math.min(HISTORY_SECONDS, nowSecond - this.watchingSinceSecond + 1);
    // Storms that are just beginning must not pass for each other's background.
    const until = nowSecond - Math.min(COMPARED_SECONDS, Math.floor(watched / 2));
    this.ratesAtSecond = nowSecond;
    this.requestsPerSecond = requests.total(nowSecond - watched + 1).ok / watched;
    this.rates = new Map();
    const [all, first, second] = [{ ...NO_BACKGROUND }, { ...NO_BACKGROUND }, { ...NO_BACKGROUND }];
    for (const { fault } of this.faults.values()) {
      // An outage says nothing of how the rest of the estate usually does.
      if (fault.isDown(nowSecond)) continue;
      const usual = fault.usual(until);
      const rates = { ...NO_BACKGROUND };
      for (const symptom of SYMPTOMS) {
        const rate = (fault.weight * usual[symptom]) / Math.max(1, usual.seconds);
        rates[symptom] = rate;
        all[symptom] += rate;
        second[symptom] = Math.max(second[symptom], Math.min(first[symptom], rate));
        first[symptom] = Math.max(first[symptom], rate);
      }
      this.rates.set(fault, rates);
    }
    this.totals = { all, first, second };
  }
}

const NO_BACKGROUND: Background = { failing: 0, repeating: 0, hurt: 0 };

/**
 * A service seems to be at fault in every trace whose deeper spans are late or lost, and whenever its callers deny
 * their calls to it. Other traces of the same moment show whose failures it is passing on.
 */
function sourcesOf(failing: Failing[], nowSecond: number): Map<Failing, Failing> {
  const byService = new Map(failing.map((fault) => [fault.log.service, fault]));
  const firstOf = ({ episode }: Failing) =>
    Math.max(nowSecond - COMPARED_SECONDS, episode.onsetSecond - 2 * EXPORT_ROUND_SECONDS);
  const sources = new Map<Failing, Failing>();
  const most = new Map<Failing, number>();
  for (const source of failing) {
    const passedOn = new Map<Failing, number>();
    for (const { second, hops, entries } of source.log.failures.between(nowSecond - COMPARED_SECONDS)) {
      const note = (service: Service, traces: number) => {
        const above = byService.get(service);
        if (above && above !== source && second >= firstOf(above))
          passedOn.set(above, (passedOn.get(above) ?? 0) + traces);
      };
      for (const [flow, { traces }] of hops) note(flow.to.service, traces);
      for (const [endpoint, { hurtTraces }] of entries) note(endpoint.service, hurtTraces);
    }
    for (const [above, traces] of passedOn) {
      const rows = above.log.failures.between(firstOf(above));
      const sent = sumOf(rows, (row) => row.traces.sent);
      if (sumOf(rows, (row) => row.traces.unreachable) > sent / 2) continue;
      if (traces < Math.max(2, PASSED_ON_SHARE * sent, most.get(above) ?? 0)) continue;
      most.set(above, traces);
      sources.set(above, source);
    }
  }
  return sources;
}
