/**
 * Keeps a `Health` for each service that has had a failure, and measures the background: how often all the other
 * services fail. The background is the prior for a service that has little history of its own.
 */
import { isDown } from '../../down.js';
import { sumOf } from '../../lists.js';
import { OTHER, type Service } from '../../names/service.js';
import { totalOf } from '../../recent/failures.js';
import { HISTORY_SECONDS, secondOf } from '../../recent/seconds.js';
import type { TrafficLog } from '../../recent/traffic-log.js';
import { LATE_SECONDS } from '../thresholds.js';
import { type Background, Health, SYMPTOMS, type SymptomCounts } from './health.js';

const AGE_EVERY_SECONDS = 20;
const FORGET_AFTER_MS = 3_600_000;
/**
 * The background rate leaves out the newest seconds. Otherwise storms that begin together would make each other look
 * usual.
 */
const NEWEST_SECONDS = 30;
const NONE: Background = { failing: 0, repeating: 0, fatal: 0 };

/** What detection must know of the incidents. */
export interface FiringIncidents {
  isFiring(health: Health): boolean;
  /** The baseline stored with a firing incident about this service, from before the collector restarted. */
  baselineOf(name: string): SymptomCounts | null;
}

export class Estate {
  private readonly services = new Map<Service, { health: Health; changedAtMs: number }>();
  /** Traces a second with each symptom: of each service, and of all. */
  private rates = new Map<Health, Background>();
  private total = NONE;
  private successesPerSecond = 0;
  private measuredAtSecond = -Infinity;
  private agedAtSecond = -Infinity;
  private watchingSinceSecond = Infinity;

  constructor(private readonly incidents: FiringIncidents) {}

  /** Updates the services that have been blamed for a failure since the last call, and returns them. */
  update(log: TrafficLog, nowMs: number): Health[] {
    const nowSecond = secondOf(nowMs);
    const logs = [...log.takeChanged()].filter(({ service }) => service.plainName !== OTHER);
    const firstSecond = log.requests.rows[0]?.second ?? (logs.length > 0 ? nowSecond : Infinity);
    this.watchingSinceSecond = Math.min(this.watchingSinceSecond, firstSecond);
    const first = Math.max(this.watchingSinceSecond, nowSecond - HISTORY_SECONDS);
    const changed = logs.map((own) => {
      const known = this.services.get(own.service)?.health;
      const health = known ?? new Health(own, log, first, this.incidents.baselineOf(own.service.name));
      health.log = own;
      this.services.set(own.service, { health, changedAtMs: nowMs });
      return health;
    });
    if (nowSecond - this.agedAtSecond >= AGE_EVERY_SECONDS) this.age(nowMs);
    // Just after start-up the rates change with every trace, so they are measured more often.
    const everySeconds = Math.min(LATE_SECONDS, (nowSecond - first) / 10);
    if (changed.length > 0 && nowSecond - this.measuredAtSecond >= everySeconds)
      this.measure(log, first, nowSecond);
    for (const health of changed)
      health.update(this.backgroundOf(health), this.incidents.isFiring(health), nowMs);
    return changed;
  }

  backgroundOf(health: Health): Background {
    const own = this.rates.get(health) ?? NONE;
    const background = { ...NONE };
    for (const symptom of SYMPTOMS) {
      const others = Math.max(0, this.total[symptom] - own[symptom]);
      background[symptom] = others / (others + this.successesPerSecond || 1);
    }
    return background;
  }

  private age(nowMs: number): void {
    this.agedAtSecond = secondOf(nowMs);
    for (const [service, { health, changedAtMs }] of this.services) {
      health.age(this.agedAtSecond);
      if (!health.episode && nowMs - changedAtMs > FORGET_AFTER_MS) this.services.delete(service);
    }
  }

  private measure({ requests }: TrafficLog, first: number, nowSecond: number): void {
    const watched = nowSecond - first + 1;
    const until = nowSecond - Math.min(NEWEST_SECONDS, Math.floor(watched / 2));
    this.measuredAtSecond = nowSecond;
    this.successesPerSecond = requests.total(first).ok / watched;
    this.rates = new Map();
    this.total = { ...NONE };
    for (const { health } of this.services.values()) {
      // An outage says nothing of how the rest of the estate usually does.
      if (hasBeenDown(health)) continue;
      const usual = health.usual(until);
      const rates = { ...NONE };
      for (const symptom of SYMPTOMS) {
        rates[symptom] = (health.weight * usual[symptom]) / Math.max(1, usual.seconds);
        this.total[symptom] += rates[symptom];
      }
      this.rates.set(health, rates);
    }
  }
}

/** Whether the service has been down, judged over the time since its oldest remembered failure. */
function hasBeenDown({ log: { failures, volume }, weight }: Health): boolean {
  const successes = volume.total((failures.rows[0]?.second ?? 0) + 1).ok;
  const failed = sumOf(failures.rows, ({ roots }) => totalOf(roots.values()).failures);
  return isDown({ failures: failed / weight, successes: successes / weight });
}
