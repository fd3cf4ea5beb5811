export interface StaleCacheSettings {
  maxEntries: number;
  maxAgeMs: number;
}

/** The last good value of each key, to serve when a call fails. The least recently written goes first. */
export class StaleCache {
  private readonly entries = new Map<string, { value: unknown; storedAtMs: number }>();

  constructor(private readonly settings: StaleCacheSettings) {}

  set(key: string, value: unknown, nowMs: number): void {
    this.entries.delete(key);
    this.entries.set(key, { value, storedAtMs: nowMs });
    if (this.entries.size > this.settings.maxEntries)
      this.entries.delete(this.entries.keys().next().value ?? key);
  }

  get(key: string, nowMs: number): { value: unknown } | undefined {
    const entry = this.entries.get(key);
    return entry && nowMs - entry.storedAtMs <= this.settings.maxAgeMs ? entry : undefined;
  }
}
