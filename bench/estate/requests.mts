/** Plays one request through an estate on paper, and gives the spans that it leaves. */
import { DEPLOY_EVERY_MS, type Endpoint, type Service } from './topology.mts';

/** `hidden` is a failure inside a 200, and `rejected` a throttle that is answered with 400. */
export type Symptom = 'error' | 'unreachable' | 'throttled' | 'slow' | 'hang' | 'hidden' | 'rejected';

/** How the faulty service is called, where that is not by a plain retry loop. */
export type Habit =
  /** The caller's agent is in `protect`. */
  | 'protecting'
  /** It waits seconds between attempts. */
  | 'patient'
  /** Its timeout leaves the request running, as `Promise.race` does. */
  | 'racing'
  /** Its agent numbers each attempt. */
  | 'marking'
  /** It makes one attempt, and a proxy makes three. */
  | 'proxied'
  /** It sends each attempt to the next of three nodes, whose names have nothing in common. */
  | 'rotating'
  /** It keeps to one of three numbered hosts. */
  | 'sharded'
  /** It asks three times over when all is well, and never after a failure. */
  | 'polling'
  /** It sends a second request without waiting for the first, and never a third. */
  | 'hedging'
  /** It asks twice in a row, as when two modules read one cache. */
  | 'asking-twice';

/** Clients that belong to no traced request. `reconnecting` and `checking` are loops in the service's first caller. */
export type Crowd = 'retrying' | 'surging' | 'reconnecting' | 'checking';

export interface Fault {
  service: Service;
  symptom: Symptom;
  fromMs: number;
  untilMs: number;
  /** The share of attempts that it hits at this time. */
  shareAt(atMs: number): number;
  /** It hits one instance, to which a request's retries go as well. */
  oneInstance?: boolean;
  /** The service is well, and its callers fail by a bug of their own once it has answered. */
  hitsCallers?: boolean;
}

export interface Conditions {
  faults: Fault[];
  /** By caller. */
  habits: Map<Service, Habit>;
  crowd?: Crowd;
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
  /** The address called, where the service has several, or that of a client outside. */
  address?: string;
  startMs: number;
  endMs: number;
  result: 'ok' | 'error' | 'unreachable' | 'throttled' | 'abandoned' | 'hidden' | 'rejected';
  /** Set on the client spans of a service that runs the agent. */
  agent: { mode: 'observe' | 'protect'; attempt: number; denied: boolean; heldMs: number } | null;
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

const NODES = { rotating: ['alpha', 'bravo', 'delta'], sharded: ['n1', 'n2', 'n3'] };
const PROXY_ATTEMPTS = 3;
const HEDGE_MS = 30;

export function addressesOf({ address }: Service, habit?: Habit): string[] {
  return NODES[habit]?.map((node) => `${node}.${address}`) ?? [address];
}

export class Requests {
  /** How many requests have been sent to each service. */
  readonly arrivals = new Map<Service, number>();
  /** The calls to a service that has a fault, and those of them whose caller would retry. */
  readonly calls = { all: 0, retried: 0 };
  private spans: PlayedSpan[] = [];
  private ids = 0;
  private trace = 0;
  /** The same for a whole request, so that what depends on its content or its session is too. */
  private luck = 0;

  constructor(
    private readonly conditions: Conditions,
    private readonly random: () => number,
  ) {}

  /** One call that is a trace of its own. */
  playLoop(
    service: Service,
    to: Endpoint,
    attempt: number,
    atMs: number,
  ): { spans: PlayedSpan[]; failed: boolean } {
    this.spans = [];
    this.trace++;
    const id = ++this.ids;
    const answer = this.serve(to, 0, id, atMs + 0.5, Infinity);
    const span = this.record({ id, service, instance: 0 }, id, 0, 'client', to, 0, atMs, answer);
    span.agent = { mode: 'observe', attempt, denied: false, heldMs: 0 };
    return { spans: this.spans, failed: answer.result !== 'ok' };
  }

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
      if (fault.service !== service || fault.hitsCallers || atMs < fault.fromMs || atMs >= fault.untilMs)
        continue;
      if (fault.oneInstance ? instance === 0 : this.random() < fault.shareAt(atMs)) return fault.symptom;
    }
    if ((this.luck + service.workMs) % 1 < service.poisonShare) return 'error';
    const chance = this.random();
    if (chance < service.errorShare) return 'error';
    if (chance > 0.9995) return 'slow';
    const isRollingOut = service.layer > 0 && (atMs + service.deployPhaseMs) % DEPLOY_EVERY_MS < ROLLOUT_MS;
    return isRollingOut && chance < 0.2 ? 'unreachable' : null;
  }

  private hasBugAfter(callee: Service, atMs: number): boolean {
    const [fault] = this.conditions.faults;
    return (
      fault?.hitsCallers === true && fault.service === callee && atMs >= fault.fromMs && atMs < fault.untilMs
    );
  }

  private serve(
    endpoint: Endpoint,
    item: number,
    parent: number,
    startMs: number,
    hangUpMs: number,
    node?: number,
  ): Answer {
    const { service, calls, parallel } = endpoint;
    this.arrivals.set(service, (this.arrivals.get(service) ?? 0) + 1);
    const instance = node ?? Math.floor(((this.luck * 997 + service.workMs) % 1) * service.instances.length);
    const symptom = this.symptomAt(service, instance, startMs);
    if (symptom === 'unreachable') return { endMs: startMs + 1, result: symptom };
    const handler = { id: ++this.ids, service, instance };
    let result: Answer['result'] =
      symptom === null || symptom === 'slow' || symptom === 'hang' ? 'ok' : symptom;
    let endMs = startMs + service.workMs * (0.5 + this.random());
    if (symptom === 'slow') endMs += SLOW_MS * (1 + this.random());
    if (symptom === 'hang') endMs += HANG_MS;
    const readyMs = endMs;
    for (const { to, optional, times } of result === 'ok' && symptom !== 'hang' ? calls : [])
      for (let n = 0; n < times && (parallel || result === 'ok'); n++) {
        const answer = this.call(handler, to, n, parallel ? readyMs : endMs);
        endMs = Math.max(endMs, answer.endMs + 1);
        if ((answer.result !== 'ok' && !optional) || this.hasBugAfter(to.service, endMs)) result = 'error';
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
    const own = this.conditions.habits.get(handler.service);
    const isTarget = this.conditions.faults.some(({ service }) => service === to.service);
    const habit = isTarget || own === 'protecting' || own === 'patient' ? own : undefined;
    this.calls.all += Number(isTarget);
    this.calls.retried += Number(isTarget && attempts > 1);
    const send = (attempt: number, atMs: number) => this.send(handler, to, item, habit, attempt, atMs);
    if (habit === 'proxied') return send(1, firstMs);
    if (habit === 'hedging') return [send(1, firstMs), send(1, firstMs + HEDGE_MS)][1];
    if (habit === 'polling' || habit === 'asking-twice') {
      let answer = send(1, firstMs);
      for (let left = habit === 'polling' ? 2 : 1; left > 0 && answer.result === 'ok'; left--)
        answer = send(1, answer.endMs + (habit === 'polling' ? 50 : 2));
      return answer;
    }
    for (let attempt = 1, startMs = firstMs; ; attempt++) {
      const sent = send(attempt, startMs);
      const isRaced = habit === 'racing' && sent.endMs > startMs + timeoutMs;
      const answer: Answer = isRaced ? { endMs: startMs + timeoutMs, result: 'abandoned' } : sent;
      if (answer.result === 'ok' || attempt === attempts) return answer;
      const baseMs = habit === 'patient' ? LONG_BACKOFF_MS : backoffMs;
      const waitMs = baseMs * 2 ** (attempt - 1) * (jitter ? 0.5 + this.random() : 1);
      startMs = answer.endMs + waitMs + (answer.result === 'throttled' ? 1000 : 0);
    }
  }

  private send(
    handler: Handler,
    to: Endpoint,
    item: number,
    habit: Habit,
    attempt: number,
    startMs: number,
  ): Answer {
    const id = ++this.ids;
    const agent: PlayedSpan['agent'] =
      habit === 'protecting'
        ? this.admit(to.service, attempt, startMs)
        : habit === 'marking' || habit === 'proxied'
          ? { mode: 'observe', attempt, denied: false, heldMs: 0 }
          : null;
    const sentMs = startMs + (agent?.heldMs ?? 0);
    const hangUpMs = habit === 'racing' ? Infinity : sentMs + handler.service.client.timeoutMs;
    const node = NODES[habit] && (Math.floor(this.luck * 999) + (habit === 'rotating' ? attempt : 0)) % 3;
    let answer: Answer = agent?.denied
      ? { endMs: sentMs + 0.2, result: 'error' }
      : this.serve(to, item, id, sentMs + 0.5, hangUpMs, node);
    for (let n = 1; habit === 'proxied' && n < PROXY_ATTEMPTS && answer.result === 'error'; n++)
      answer = this.serve(to, item, id, answer.endMs + 1, hangUpMs);
    const span = this.record(handler, id, handler.id, 'client', to, item, startMs, answer);
    span.agent = agent;
    if (node !== undefined) span.address = addressesOf(to.service, habit)[node];
    return answer;
  }

  private admit(callee: Service, attempt: number, atMs: number): PlayedSpan['agent'] {
    const outage = this.conditions.faults.find(
      ({ service, fromMs, untilMs }) =>
        service === callee && atMs >= fromMs + PROTECT.noticesMs && atMs < untilMs,
    );
    const denied = outage !== undefined && this.random() >= PROTECT.probeShare;
    const heldMs = denied ? Math.max(0, Math.round(outage.fromMs + PROTECT.holdsUntilMs - atMs)) : 0;
    return { mode: 'protect', attempt, denied, heldMs };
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
      address: undefined,
    };
    this.spans.push(span);
    return span;
  }
}
