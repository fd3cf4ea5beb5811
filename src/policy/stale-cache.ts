import { isResponse } from './attempt.js';

export interface StaleCacheSettings {
  maxEntries: number;
  maxAgeMs: number;
}

/** `use` gives the value. A Response has none until its body has been read. */
interface Entry {
  use: (() => unknown) | undefined;
  readonly storedAtMs: number;
}

/** The last good value of each key, to serve when a call fails. The least recently written goes first. */
export class StaleCache {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly settings: StaleCacheSettings) {}

  set(dependency: string | undefined, name: string, value: unknown, nowMs: number): void {
    if (isResponse(value) && (value.bodyUsed || value.body?.locked)) return;
    const key = JSON.stringify([dependency, name]);
    const entry: Entry = { use: () => value, storedAtMs: nowMs };
    if (isResponse(value)) {
      entry.use = this.entries.get(key)?.use;
      keepResponse(value, entry).catch(() => {});
    }
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (this.entries.size > this.settings.maxEntries)
      this.entries.delete(this.entries.keys().next().value ?? key);
  }

  get(dependency: string | undefined, name: string, nowMs: number): Entry['use'] {
    const entry = this.entries.get(JSON.stringify([dependency, name]));
    return entry && nowMs - entry.storedAtMs <= this.settings.maxAgeMs ? entry.use : undefined;
  }
}

const LARGEST_BODY_BYTES = 8 * 1024 * 1024;

/** A body can be read only once, so its bytes are kept, and each use gets a Response of its own. */
async function keepResponse(response: Response, entry: Entry): Promise<void> {
  const { status, statusText, headers, body } = response.clone();
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    chunks.push(new Uint8Array(chunk));
    bytes += chunk.byteLength;
    if (bytes > LARGEST_BODY_BYTES) return;
  }
  entry.use = () => new Response(body && new Blob(chunks), { status, statusText, headers });
}
