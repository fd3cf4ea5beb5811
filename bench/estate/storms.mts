/** The faults that an estate is put through, and where each is planted. */
import { seededRandom } from '../../dist/drill/random.js';
import { type Conditions, type Fault, Requests, type Symptom } from './requests.mts';
import { type Estate, estateOf, LEAF_LAYER, type Service } from './topology.mts';
import { entryAt, type Run, SAMPLINGS, type Sampling } from './traffic.mts';

interface Kind {
  symptom: Symptom | Symptom[];
  /** A leaf, unless it says otherwise. */
  at?: 'middle' | 'shared';
  faults?: number;
  lastsMs?: number;
  shareAt?(sinceMs: number, seed: number): number;
  oneInstance?: true;
  callers?: 'protecting' | 'patient';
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
};

/** What makes a fault a storm that should page. It is measured on the requests themselves, before any sampling. */
const STORM = { amplification: 2, keptFailuresPerSecond: 0.25 };
const TRIAL_REQUESTS = 200;
const AFTERWARDS_MS = 150_000;

export function calmRun(seed: number, sampling: Sampling, durationMs: number, size?: number): Run {
  const conditions = { faults: [], protecting: new Set<Service>(), patient: new Set<Service>() };
  return { seed, estate: estateOf(seed, size), conditions, sampling, durationMs };
}

/** Null if this seed's estate has no place where the fault makes a storm. */
export function stormRun(
  seed: number,
  sampling: Sampling,
  name: string,
  { size, leadMs }: { size?: number; leadMs?: number } = {},
): Run | null {
  const kind = KINDS[name];
  const random = seededRandom(seed ^ 0xfa17);
  const fromMs = leadMs ?? 30_000 + Math.round(random() * 90_000);
  const untilMs = fromMs + (kind.lastsMs ?? 75_000);
  const run = calmRun(seed, sampling, untilMs + AFTERWARDS_MS, size);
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
    const trial = { ...conditions, faults: [...conditions.faults, fault] };
    if (kind.callers === 'patient') trial.patient = new Set(callersOf(estate, service));
    if (kind.callers === 'protecting')
      trial.protecting = new Set(callersOf(estate, service).filter((_, index) => index % 2));
    if (!trial.faults.every((each) => isStorm(run, trial, each))) continue;
    Object.assign(conditions, trial);
    if (conditions.faults.length === (kind.faults ?? 1)) return run;
  }
  return null;
}

function callersOf({ services }: Estate, callee: Service): Service[] {
  return services.filter(({ endpoints }) =>
    endpoints.some(({ calls }) => calls.some(({ to }) => to.service === callee)),
  );
}

function candidates(estate: Estate, { at }: Kind, random: () => number): Service[] {
  return estate.services
    .filter(({ layer }) => (at === 'middle' ? layer > 0 && layer < LEAF_LAYER : layer === LEAF_LAYER))
    .map((service) => ({ service, rank: at === 'shared' ? -callersOf(estate, service).length : random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ service }) => service);
}

function isStorm({ estate, sampling }: Run, conditions: Conditions, fault: Fault): boolean {
  const play = (faults: Fault[]) => {
    const requests = new Requests({ ...conditions, faults }, seededRandom(1));
    const sum = { attempts: 0, failed: 0 };
    for (let n = 0; n < TRIAL_REQUESTS; n++) {
      const { endpoint, isJob } = entryAt(estate, n / TRIAL_REQUESTS);
      const { spans, failed } = requests.play(endpoint, isJob, fault.fromMs + 10_000);
      const sent = spans.filter(
        (span) => span.kind === 'client' && span.endpoint.service === fault.service && !span.agent?.denied,
      );
      sum.attempts += sent.length;
      if (failed && sent.length > 0) sum.failed++;
    }
    return sum;
  };
  const { perSecond, kept } = SAMPLINGS[sampling];
  const during = play(conditions.faults.map((each) => ({ ...each, shareAt: () => 1 })));
  if ((during.failed / TRIAL_REQUESTS) * perSecond * kept < STORM.keptFailuresPerSecond) return false;
  const before = play([]);
  return during.attempts >= STORM.amplification * before.attempts && during.failed >= 0.25 * before.attempts;
}

/** What an alert should call it. */
export function rootCauseOf({ service }: Fault): string {
  return service.traced ? service.name : service.address;
}
