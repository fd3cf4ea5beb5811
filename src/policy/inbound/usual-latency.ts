const MOST_ROUTES = 200;
const FIRST_SAMPLES = 20;
/** After its first samples a route's figure moves slowly, so that a creeping overload never becomes usual. */
const MEMORY_MS = 30_000;

interface Usual {
  latencyMs: number;
  samples: number;
  seenAtMs: number;
}

/** How long each route takes when nothing queues, so that a slow route is not taken for an overload. */
export class UsualLatency {
  private readonly routes = new Map<string, Usual>();

  of(route: string): number | undefined {
    return this.routes.get(this.keyOf(route))?.latencyMs;
  }

  learn(route: string, latencyMs: number, nowMs: number): void {
    const key = this.keyOf(route);
    const usual = this.routes.get(key) ?? { latencyMs, samples: 0, seenAtMs: nowMs };
    this.routes.set(key, usual);
    const isYoung = ++usual.samples <= FIRST_SAMPLES;
    const weight = isYoung
      ? 1 / usual.samples
      : Math.min(1 / FIRST_SAMPLES, (nowMs - usual.seenAtMs) / MEMORY_MS);
    usual.latencyMs += (latencyMs - usual.latencyMs) * weight;
    usual.seenAtMs = nowMs;
  }

  /** For when the work itself has become slower. */
  scale(factor: number): void {
    for (const usual of this.routes.values()) usual.latencyMs *= factor;
  }

  private keyOf(route: string): string {
    return this.routes.size < MOST_ROUTES || this.routes.has(route) ? route : '';
  }
}
