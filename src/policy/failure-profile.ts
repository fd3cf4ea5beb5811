/**
 * What the calls that keep failing have in common. Nobody tells us where a request names its tenant, so every
 * trait is tried: if nearly all failures share a few values of one, a call with another value is a bystander,
 * and is spared what those failures have opened or used up.
 */

/** Path segments, query values, headers or parameters, by name. */
export type Traits = Readonly<Record<string, unknown>>;

const MOST_CALLS = 24;
const MOST_TRAITS = 40;
const FORGET_MS = 30_000;
/** A value is common when this many calls with it have failed. */
const COMMON_FROM = 3;
const COMMON_SHARE = 0.8;
/** A long loop weighs as several calls, or one stubborn caller could never be told from an outage. */
const ATTEMPTS_PER_WEIGHT = 5;
/** When bystanders fail too, it is an outage after all. */
const MOST_BYSTANDER_FAILURES = 6;

interface FailedCall {
  /** Hashed, since a value may be a credential. */
  readonly traits: ReadonlyMap<string, number>;
  attempts: number;
  failedAtMs: number;
}

export class FailureProfile {
  private calls: FailedCall[] = [];
  /** For each trait that most failures agree on, its common values. Undefined stands for its absence. */
  private common: Map<string, Set<number | undefined>> | undefined;
  private readonly known = new WeakMap<object, FailedCall>();
  private bystanderFailures = 0;
  private bystanderFailedAtMs = 0;

  failed(call: object, read: () => Traits, nowMs: number): void {
    const entry = this.entryOf(call, read);
    entry.attempts++;
    entry.failedAtMs = nowMs;
    const others = this.calls.filter((each) => each !== entry && nowMs - each.failedAtMs < FORGET_MS);
    this.calls = [...others.slice(1 - MOST_CALLS), entry];
    this.common = undefined;
  }

  /** A failure that a retry cured was bad luck, and says nothing of its tenant. */
  recovered(call: object): void {
    const entry = this.known.get(call);
    if (!entry) return;
    this.calls = this.calls.filter((each) => each !== entry);
    this.common = undefined;
  }

  /** For a failure that is plainly everyone's, such as a refused connection. */
  clear(): void {
    this.calls = [];
    this.common = undefined;
  }

  bystanderEnded(hasFailed: boolean, nowMs: number): void {
    this.bystanderFailures = hasFailed ? this.bystanderFailures + 1 : 0;
    this.bystanderFailedAtMs = nowMs;
  }

  isBystander(call: object, read: () => Traits, nowMs: number): boolean {
    if (this.bystanderFailures >= MOST_BYSTANDER_FAILURES && nowMs - this.bystanderFailedAtMs < FORGET_MS)
      return false;
    this.common ??= this.findCommon();
    if (this.common.size === 0) return false;
    const { traits } = this.entryOf(call, read);
    for (const [name, values] of this.common) if (!values.has(traits.get(name))) return true;
    return false;
  }

  private entryOf(call: object, read: () => Traits): FailedCall {
    let entry = this.known.get(call);
    if (!entry) {
      const pairs = Object.entries(read()).slice(0, MOST_TRAITS);
      entry = {
        traits: new Map(pairs.map(([name, value]) => [name, hashOf(value)])),
        attempts: 0,
        failedAtMs: 0,
      };
      this.known.set(call, entry);
    }
    return entry;
  }

  private findCommon(): Map<string, Set<number | undefined>> {
    const common = new Map<string, Set<number | undefined>>();
    const weightOf = ({ attempts }: FailedCall) => 1 + Math.floor(attempts / ATTEMPTS_PER_WEIGHT);
    const total = this.calls.reduce((sum, call) => sum + weightOf(call), 0);
    for (const name of new Set(this.calls.flatMap(({ traits }) => [...traits.keys()]))) {
      const weights = new Map<number | undefined, number>();
      for (const call of this.calls) {
        const value = call.traits.get(name);
        weights.set(value, (weights.get(value) ?? 0) + weightOf(call));
      }
      const frequent = [...weights].filter(([, weight]) => weight >= COMMON_FROM);
      const covered = frequent.reduce((sum, [, weight]) => sum + weight, 0);
      // One failure is left out of the share: it may be the bystander's own bad luck.
      if (covered > 0 && covered >= COMMON_SHARE * (total - 1))
        common.set(name, new Set(frequent.map(([value]) => value)));
    }
    return common;
  }
}

/** FNV-1a. */
function hashOf(value: unknown): number {
  const text = typeof value === 'object' && !(value instanceof Date) ? '' : String(value).slice(-256);
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
