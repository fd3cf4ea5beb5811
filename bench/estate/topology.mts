/** A made-up estate: layers of services over shared stores, each with its own client, exporter and clock. */
import { seededRandom } from '../../dist/drill/random.js';

export interface Service {
  name: string;
  /** `host:port`, by which its callers know it. */
  address: string;
  layer: number;
  traced: boolean;
  endpoints: Endpoint[];
  instances: { skewMs: number; exportPhaseMs: number }[];
  client: { attempts: number; timeoutMs: number; backoffMs: number; jitter: boolean };
  workMs: number;
  /** Of attempts, the share that fail by chance. */
  errorShare: number;
  /** Of requests, the share that fail here on every attempt. */
  poisonShare: number;
  exportMs: number;
  /** Its server span ends, reporting 200, when the caller hangs up. Otherwise it runs to the end of the work. */
  endsAtHangUp: boolean;
  deployPhaseMs: number;
}

export interface Endpoint {
  service: Service;
  route: string;
  calls: { to: Endpoint; optional: boolean; times: number }[];
  parallel: boolean;
}

export interface Estate {
  services: Service[];
  /** Their shares add up to 1. */
  entries: { endpoint: Endpoint; share: number; isJob: boolean }[];
}

const SUBJECTS =
  'cart order stock price user search ship pay mail tax review media promo audit fraud geo'.split(' ');
const LAYERS = [
  { suffix: 'web', share: 0.05, routes: 6, calls: 3, timeoutsMs: [2000, 3000, 5000] },
  { suffix: 'api', share: 0.2, routes: 3, calls: 2, timeoutsMs: [1000, 2000, 3000] },
  { suffix: 'svc', share: 0.25, routes: 2, calls: 2, timeoutsMs: [500, 1000, 2000] },
  { suffix: 'core', share: 0.2, routes: 2, calls: 1, timeoutsMs: [500, 1000, 5000] },
  { suffix: 'db', share: 0.25, routes: 1, calls: 0, timeoutsMs: [1000] },
];
const WORKERS = { suffix: 'worker', share: 0.05, routes: 2, calls: 2, timeoutsMs: [2000, 10_000] };
export const LEAF_LAYER = LAYERS.length - 1;
export const DEPLOY_EVERY_MS = 2 * 3_600_000;

/** What each service draws its traits from. Detection is developed on `usual` alone, so that `other` can check it. */
export const BUILDS = {
  usual: {
    attempts: [1, 1, 2, 3, 3, 4],
    backoffsMs: [25, 50, 100, 200],
    errorShares: [0, 0, 0.001, 0.002, 0.005, 0.02],
    poisonShares: [0, 0, 0, 0.0005, 0.002, 0.005],
    exportsMs: [1000, 1000, 5000],
    layersDown: [1, 1, 2, 3],
    optionalShare: 0.2,
    parallelShare: 0.3,
  },
  other: {
    attempts: [1, 1, 1, 2, 3, 5],
    backoffsMs: [10, 100, 300, 600],
    errorShares: [0, 0.001, 0.003, 0.01, 0.01, 0.03],
    poisonShares: [0, 0, 0.001, 0.001, 0.003, 0.01],
    exportsMs: [1000, 2000, 5000, 5000],
    layersDown: [1, 2, 2, 4],
    optionalShare: 0.35,
    parallelShare: 0.6,
  },
};

export interface Plan {
  size?: number;
  build?: string;
}

export function estateOf(seed: number, { size, build = 'usual' }: Plan = {}): Estate {
  const traits = BUILDS[build];
  const random = seededRandom(seed);
  const pick = <T,>(items: T[]) => items[Math.floor(random() * items.length)];
  const upTo = (most: number) => 1 + Math.floor(random() * most);
  const count = size ?? 49 + upTo(151);
  const services: Service[] = [];

  for (const [index, shape] of [...LAYERS, WORKERS].entries()) {
    const layer = shape === WORKERS ? 0 : index;
    for (let n = 0; n < Math.max(1, Math.round(count * shape.share)); n++) {
      const name = `${SUBJECTS[n % SUBJECTS.length]}-${shape.suffix}${Math.floor(n / SUBJECTS.length) || ''}`;
      const service: Service = {
        name,
        address: `${name}.internal:${layer === LEAF_LAYER ? 9200 : 8080}`,
        layer,
        traced: layer < LEAF_LAYER || random() < 0.5,
        endpoints: [],
        instances: Array.from({ length: 1 + upTo(2) }, () => ({
          skewMs: (random() - 0.5) * (random() < 0.05 ? 60_000 : 400),
          exportPhaseMs: Math.floor(random() * 50) * 100,
        })),
        client: {
          attempts: pick(traits.attempts),
          timeoutMs: pick(shape.timeoutsMs),
          backoffMs: pick(traits.backoffsMs),
          jitter: random() < 0.5,
        },
        workMs: 2 + random() * 15,
        errorShare: pick(traits.errorShares),
        poisonShare: pick(traits.poisonShares),
        exportMs: pick(traits.exportsMs),
        endsAtHangUp: random() < 0.5,
        deployPhaseMs: random() * DEPLOY_EVERY_MS,
      };
      service.endpoints = Array.from({ length: upTo(shape.routes) }, (_, route) => ({
        service,
        route: `/${SUBJECTS[(n + route) % SUBJECTS.length]}s`,
        calls: [],
        parallel: random() < traits.parallelShare,
      }));
      services.push(service);
    }
  }

  for (const { layer, endpoints } of services.filter((service) => service.layer < LEAF_LAYER))
    for (const endpoint of endpoints)
      for (let calls = upTo(LAYERS[layer].calls); calls > 0; calls--) {
        const below = Math.min(LEAF_LAYER, layer + pick<number>(traits.layersDown));
        const choices = services.filter((service) => service.layer === below);
        // Squaring makes a few services shared by many.
        const to = pick(choices[Math.floor(random() ** 2 * choices.length)].endpoints);
        const times = below === LEAF_LAYER && random() < 0.1 ? 1 + upTo(4) : 1;
        if (endpoint.calls.every((call) => call.to.service !== to.service))
          endpoint.calls.push({
            to,
            optional: endpoint.calls.length > 0 && random() < traits.optionalShare,
            times,
          });
      }

  const entries = services
    .filter(({ layer }) => layer === 0)
    .flatMap(({ endpoints }) => endpoints)
    .map((endpoint) => {
      const isJob = endpoint.service.name.includes(WORKERS.suffix);
      return { endpoint, isJob, share: (0.05 + random() ** 3) * (isJob ? 0.3 : 1) };
    });
  const total = entries.reduce((sum, { share }) => sum + share, 0);
  return { services, entries: entries.map((entry) => ({ ...entry, share: entry.share / total })) };
}
