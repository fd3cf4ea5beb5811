/** Plays one request through an estate on paper, and gives the spans that it leaves. */
import { DEPLOY_EVERY_MS, type Endpoint, type Service } from './topology.mts';

export type Symptom = 'error' | 'unreachable' | 'throttled' | 'slow' | 'hang';

export interface Fault {
  service: Service;
  symptom: Symptom;
  fromMs: number;
  untilMs: number;
  /** The share of attempts that it hits at this time. */
  shareAt(atMs: number): number;
  /** It hits one instance, to which a request's retries go as well. */
  oneInstance?: boolean;
}

export interface Conditions {
  faults: Fault[];
  /** Services whose agent is in `protect`. */
  protecting: Set<Service>;
  /** Services that wait seconds between attempts. */
  patient: Set<Service>;
}

export interface PlayedSpan {
  trace: number;
  id: number;
  parent: number;
  service: Service;
  instance: number;
  kind: 'server' | 'client' | 'internal';
  /** What it serves or calls. */
  endpoint: Endpoint;
  item: number;
  startMs: number;
  endMs: number;
  result: 'ok' | 'error' | 'unreachable' | 'throttled' | 'abandoned';
  /** Set on the client spans of a service in `protect`. */
  agent: { attempt: number; denied: boolean; heldMs: number } | null;
}

type Answer = Pick<PlayedSpan, 'endMs' | 'result'>;
type Handler = Pick<PlayedSpan, 'id' | 'service' | 'instance'>;

const USER_PATIENCE_MS = 15_000;
const SLOW_MS = 4000;
const HANG_MS = 120_000;
const LONG_BACKOFF_MS = 4000;
/** A new version resets a fifth of its connections for this long. */
const ROLLOUT_MS = 3000;
/** A rough agent: it notices an outage after a second, holds calls until the fifth, and then lets few through. */
const PROTECT = { noticesMs: 1000, holdsUntilMs: 5000, probeShare: 0.05 };

export class Requests {
  private spans: PlayedSpan[] = [];
  private ids = 0;
  private trace = 0;
  /** The same for a whole request, so that what depends on its content or its session is too. */
  private luck = 0;

  constructor(
    private readonly conditions: Conditions,
    private readonly random: () => number,
  ) {}

  /** The entry's span is the last. */
  play(entry: Endpoint, isJob: boolean, atMs: number): { spans: PlayedSpan[]; failed: boolean } {
    this.spans = [];
    this.trace++;
    this.luck = this.random();
    const { result } = this.serve(entry, 0, 0, atMs, isJob ? Infinity : atMs + USER_PATIENCE_MS);
    if (isJob) this.spans[this.spans.length - 1].kind = 'internal';
    return { spans: this.spans, failed: result !== 'ok' };
  }

  private symptomAt(service: Service, instance: number, atMs: number): Symptom | null {
    for (const fault of this.conditions.faults) {
      if (fault.service !== service || atMs < fault.fromMs || atMs >= fault.untilMs) continue;
      if (fault.oneInstance ? instance === 0 : this.random() < fault.shareAt(atMs)) return fault.symptom;
    }
    if ((this.luck + service.workMs) % 1 < service.poisonShare) return 'error';
    const chance = this.random();
    if (chance < service.errorShare) return 'error';
    if (chance > 0.9995) return 'slow';
    const isRollingOut = service.layer > 0 && (atMs + service.deployPhaseMs) % DEPLOY_EVERY_MS < ROLLOUT_MS;
    return isRollingOut && chance < 0.2 ? 'unreachable' : null;
  }

  private serve(endpoint: Endpoint, item: number, parent: number, startMs: number, hangUpMs: number): Answer {
    const { service, calls, parallel } = endpoint;
    const instance = Math.floor(((this.luck * 997 + service.workMs) % 1) * service.instances.length);
    const symptom = this.symptomAt(service, instance, startMs);
    if (symptom === 'unreachable') return { endMs: startMs + 1, result: symptom };
    const handler = { id: ++this.ids, service, instance };
    let result: Answer['result'] = symptom === 'error' || symptom === 'throttled' ? symptom : 'ok';
    let endMs = startMs + service.workMs * (0.5 + this.random());
    if (symptom === 'slow') endMs += SLOW_MS * (1 + this.random());
    if (symptom === 'hang') endMs += HANG_MS;
    const readyMs = endMs;
    for (const { to, optional, times } of result === 'ok' && symptom !== 'hang' ? calls : [])
      for (let n = 0; n < times && (parallel || result === 'ok'); n++) {
        const answer = this.call(handler, to, n, parallel ? readyMs : endMs);
        endMs = Math.max(endMs, answer.endMs + 1);
        if (answer.result !== 'ok' && !optional) result = 'error';
      }
    const left = endMs > hangUpMs;
    const isCut = left && service.endsAtHangUp;
    if (service.traced)
      this.record(handler, handler.id, parent, 'server', endpoint, item, startMs, {
        endMs: isCut ? hangUpMs : endMs,
        result: isCut ? 'ok' : result,
      });
    return left ? { endMs: hangUpMs, result: 'abandoned' } : { endMs, result };
  }

  private call(handler: Handler, to: Endpoint, item: number, firstMs: number): Answer {
    const { attempts, timeoutMs, backoffMs, jitter } = handler.service.client;
    const { protecting, patient } = this.conditions;
    const baseMs = patient.has(handler.service) ? LONG_BACKOFF_MS : backoffMs;
    const protects = protecting.has(handler.service);
    for (let attempt = 1, startMs = firstMs; ; attempt++) {
      const id = ++this.ids;
      const agent = protects ? this.admit(to.service, attempt, startMs) : null;
      const sentMs = startMs + (agent?.heldMs ?? 0);
      const answer: Answer = agent?.denied
        ? { endMs: sentMs + 0.2, result: 'error' }
        : this.serve(to, item, id, sentMs + 0.5, sentMs + timeoutMs);
      this.record(handler, id, handler.id, 'client', to, item, startMs, answer).agent = agent;
      if (answer.result === 'ok' || attempt === attempts) return answer;
      const waitMs = baseMs * 2 ** (attempt - 1) * (jitter ? 0.5 + this.random() : 1);
      startMs = answer.endMs + waitMs + (answer.result === 'throttled' ? 1000 : 0);
    }
  }

  private admit(callee: Service, attempt: number, atMs: number): PlayedSpan['agent'] {
    const outage = this.conditions.faults.find(
      ({ service, fromMs, untilMs }) =>
        service === callee && atMs >= fromMs + PROTECT.noticesMs && atMs < untilMs,
    );
    if (!outage || this.random() < PROTECT.probeShare) return { attempt, denied: false, heldMs: 0 };
    return {
      attempt,
      denied: true,
      heldMs: Math.max(0, Math.round(outage.fromMs + PROTECT.holdsUntilMs - atMs)),
    };
  }

  private record(
    { service, instance }: Handler,
    id: number,
    parent: number,
    kind: PlayedSpan['kind'],
    endpoint: Endpoint,
    item: number,
    startMs: number,
    { endMs, result }: Answer,
  ): PlayedSpan {
    const { trace } = this;
    const span = {
      trace,
      id,
      parent,
      service,
      instance,
      kind,
      endpoint,
      item,
      startMs,
      endMs,
      result,
      agent: null,
    };
    this.spans.push(span);
    return span;
  }
}
