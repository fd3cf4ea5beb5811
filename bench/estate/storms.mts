/** The faults that an estate is put through, and where each is planted. */
import { seededRandom } from '../../dist/drill/random.js';
import {
  addressesOf,
  type Conditions,
  type Crowd,
  type Fault,
  type Habit,
  Requests,
  type Symptom,
} from './requests.mts';
import { type Estate, estateOf, LEAF_LAYER, type Plan, type Service } from './topology.mts';
import { entryAt, type Run, SAMPLINGS, type Sampling } from './traffic.mts';

interface Kind {
  symptom: Symptom | Symptom[];
  /** A leaf, unless it says otherwise. */
  at?: 'middle' | 'shared' | 'entry' | 'traced' | 'untraced' | 'unused';
  faults?: number;
  lastsMs?: number;
  shareAt?(sinceMs: number, seed: number): number;
  oneInstance?: true;
  callers?: Habit;
  crowd?: Crowd;
  /** Its callers' clocks are this far off. */
  skewMs?: number;
  /** The only samplings under which its repeats can be seen. */
  samplings?: Sampling[];
  /** It hits the callers' own code, after their calls, while the service is well. */
  hitsCallers?: true;
}

const FLAP_MS = [10_000, 15_000, 25_000];

export const KINDS: Record<string, Kind> = {
  dead: { symptom: ['unreachable', 'error'] },
  slow: { symptom: 'slow' },
  hanging: { symptom: 'hang' },
  'bad-instance': { symptom: 'error', oneInstance: true, lastsMs: 120_000 },
  'mid-chain': { symptom: ['unreachable', 'error', 'hang'], at: 'middle' },
  shared: { symptom: ['error', 'unreachable', 'hang'], at: 'shared' },
  'two-at-once': { symptom: ['error', 'unreachable'], faults: 2 },
  ramp: { symptom: 'error', lastsMs: 240_000, shareAt: (sinceMs) => sinceMs / 180_000 },
  flapping: {
    symptom: 'error',
    lastsMs: 160_000,
    shareAt: (sinceMs, seed) => 1 - (Math.floor(sinceMs / FLAP_MS[seed % FLAP_MS.length]) % 2),
  },
  '429': { symptom: 'throttled' },
  'long-backoff': { symptom: 'error', callers: 'patient', lastsMs: 120_000 },
  'part-protect': { symptom: 'error', at: 'shared', callers: 'protecting' },
  raced: { symptom: 'slow', callers: 'racing' },
  'inside-200': { symptom: 'hidden' },
  'broken-body': { symptom: 'hidden', callers: 'marking' },
  'throttle-400': { symptom: 'rejected', callers: 'marking' },
  proxy: { symptom: 'error', at: 'traced', callers: 'proxied' },
  cluster: { symptom: ['error', 'unreachable'], at: 'untraced', callers: 'rotating' },
  'numbered-hosts': { symptom: ['error', 'unreachable'], at: 'untraced', callers: 'sharded' },
  reconnect: { symptom: ['error', 'unreachable'], at: 'unused', crowd: 'reconnecting' },
  // Head sampling seldom keeps two tries of one client.
  outside: { symptom: 'error', at: 'entry', crowd: 'retrying', samplings: ['full', 'tail'] },
  skewed: { symptom: 'error', skewMs: -7_200_000 },
};

/** Each resembles one of the storms, and multiplies no load. None may page. */
export const LOOK_ALIKES: Record<string, Kind> = {
  hedging: { symptom: 'error', callers: 'hedging', hitsCallers: true },
  polling: { symptom: 'error', callers: 'polling', hitsCallers: true },
  'asking-twice': { symptom: 'error', callers: 'asking-twice', hitsCallers: true },
  'proxy-blip': { symptom: 'error', at: 'traced', callers: 'proxied', shareAt: () => 0.1 },
  'one-node-down': { symptom: 'unreachable', at: 'untraced', callers: 'rotating', oneInstance: true },
  'health-checks': { symptom: ['error', 'unreachable'], at: 'unused', crowd: 'checking' },
  surge: { symptom: 'error', at: 'entry', crowd: 'surging' },
};

/** What makes a fault a storm that should page. It is measured on the requests themselves, before any sampling. */
const STORM = { amplification: 2, keptFailuresPerSecond: 0.25 };
const TRIAL_REQUESTS = 200;
const AFTERWARDS_MS = 150_000;

export function calmRun(seed: number, sampling: Sampling, durationMs: number, plan?: Plan): Run {
  const conditions = { faults: [], habits: new Map() };
  return { seed, estate: estateOf(seed, plan), conditions, sampling, durationMs };
}

/** Null if this seed's estate has no place where the fault makes a storm. */
export function stormRun(
  seed: number,
  sampling: Sampling,
  name: string,
  plan?: Plan,
  leadMs?: number,
): Run | null {
  const kind = KINDS[name] ?? LOOK_ALIKES[name];
  const random = seededRandom(seed ^ 0xfa17);
  const fromMs = leadMs ?? 30_000 + Math.round(random() * 90_000);
  const untilMs = fromMs + (kind.lastsMs ?? 75_000);
  const run = calmRun(seed, sampling, untilMs + AFTERWARDS_MS, plan);
  const { estate, conditions } = run;
  const symptoms = [kind.symptom].flat();

  for (const service of candidates(estate, kind, random)) {
    const fault: Fault = {
      service,
      symptom: symptoms[Math.floor(random() * symptoms.length)],
      fromMs,
      untilMs,
      shareAt: (atMs) => kind.shareAt?.(atMs - fromMs, seed) ?? 1,
      oneInstance: kind.oneInstance,
    };
    const callers = callersOf(estate, service).filter(
      (_, index) => kind.callers !== 'protecting' || index % 2,
    );
    const habits = new Map(
      (kind.at === 'unused' ? estate.services.slice(0, 1) : callers).map((each) => [each, kind.callers]),
    );
    const trial = { habits, crowd: kind.crowd, faults: [...conditions.faults, fault] };
    // A look-alike goes where a plain outage would be a storm.
    const plain =
      name in LOOK_ALIKES ? { habits: new Map(), faults: [{ ...fault, oneInstance: false }] } : trial;
    if (kind.at !== 'unused' && !plain.faults.every((each) => isStorm(run, plain, each))) continue;
    if (name in LOOK_ALIKES && !kind.crowd) calmDown(estate, fault, kind);
    for (const { instances } of kind.skewMs ? callers : [])
      for (const each of instances) each.skewMs += kind.skewMs;
    Object.assign(conditions, trial);
    if (conditions.faults.length === (kind.faults ?? 1)) return run;
  }
  return null;
}

/** Leaves no retry that could turn the look-alike into a real storm, and gives a cluster's clients one to spare. */
function calmDown({ services }: Estate, fault: Fault, { hitsCallers }: Kind): void {
  for (const { client } of services) client.attempts = hitsCallers ? 1 : Math.max(2, client.attempts);
  fault.hitsCallers = hitsCallers;
}

function callersOf({ services }: Estate, callee: Service): Service[] {
  return services.filter(({ endpoints }) =>
    endpoints.some(({ calls }) => calls.some(({ to }) => to.service === callee)),
  );
}

function candidates(estate: Estate, { at }: Kind, random: () => number): Service[] {
  const suits = (service: Service) => {
    const { layer, traced, name } = service;
    if (at === 'middle') return layer > 0 && layer < LEAF_LAYER;
    if (at === 'entry') return name.includes('-web');
    if (at === 'unused') return layer === LEAF_LAYER && !traced && callersOf(estate, service).length === 0;
    return layer === LEAF_LAYER && (at === 'traced' ? traced : at !== 'untraced' || !traced);
  };
  return estate.services
    .filter(suits)
    .map((service) => ({ service, rank: at === 'shared' ? -callersOf(estate, service).length : random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ service }) => service);
}

function isStorm({ estate, sampling }: Run, conditions: Conditions, fault: Fault): boolean {
  const play = (faults: Fault[]) => {
    const requests = new Requests({ ...conditions, faults }, seededRandom(1));
    const arrived = () => requests.arrivals.get(fault.service) ?? 0;
    let failures = 0;
    for (let n = 0; n < TRIAL_REQUESTS; n++) {
      const { endpoint, isJob } = entryAt(estate, n / TRIAL_REQUESTS);
      const before = arrived();
      if (requests.play(endpoint, isJob, fault.fromMs + 10_000).failed && arrived() > before) failures++;
    }
    return { attempts: arrived(), failures, calls: requests.calls };
  };
  const { perSecond, kept } = SAMPLINGS[sampling];
  const during = play(conditions.faults.map((each) => ({ ...each, shareAt: () => 1 })));
  if ((during.failures / TRIAL_REQUESTS) * perSecond * kept < STORM.keptFailuresPerSecond) return false;
  // At an entry the load comes from a crowd, which these trial requests leave out.
  if (fault.service.layer === 0) return true;
  // Only the direct caller's repeats show a failure that no span reports, or that addresses are one cluster.
  const [habit] = conditions.habits.values();
  const needsRepeats =
    ['hidden', 'rejected'].includes(fault.symptom) || ['racing', 'rotating'].includes(habit);
  if (needsRepeats && during.calls.retried < during.calls.all / 2) return false;
  const before = play([]);
  return (
    during.attempts >= STORM.amplification * before.attempts && during.failures >= 0.25 * before.attempts
  );
}

/** What an alert may call it. A cluster goes by any one of its nodes. */
export function rootCausesOf({ service }: Fault, { habits }: Conditions): string[] {
  return service.traced ? [service.name] : addressesOf(service, [...habits.values()][0]);
}
