export interface StaleCacheSettings {
  maxEntries: number;
  maxAgeMs: number;
}

/** The last good value of each key, to serve when a call fails. The least recently written goes first. */
export class StaleCache {
  private readonly entries = new Map<string, { value: unknown; storedAtMs: number }>();

  constructor(private readonly settings: StaleCacheSettings) {}

  set(dependency: string | undefined, name: string, value: unknown, nowMs: number): void {
    const key = JSON.stringify([dependency, name]);
    this.entries.delete(key);
    this.entries.set(key, { value, storedAtMs: nowMs });
    if (this.entries.size > this.settings.maxEntries)
      this.entries.delete(this.entries.keys().next().value ?? key);
  }

  get(dependency: string | undefined, name: string, nowMs: number): { value: unknown } | undefined {
    const entry = this.entries.get(JSON.stringify([dependency, name]));
    return entry && nowMs - entry.storedAtMs <= this.settings.maxAgeMs ? entry : undefined;
  }
}
