// A response as it arrives, whichever client receives it. The agent only watches: it reads no stream, so the
// application's pace, its cancelling and its errors are all as they would be.

export type HeaderList = readonly (readonly [name: string, value: string])[];

export interface ResponseHead {
  readonly status: number;
  readonly statusText: string;
  /** Takes the name in lower case. */
  header(name: string): string | null | undefined;
  /** Asked for only after a failure. */
  headers(): HeaderList;
}

const KIB = 1024;
/** A body up to this size is kept for as long as its call, and does not count towards the limit on large ones. */
export const SMALL_BODY_BYTES = 4 * KIB;
const LARGEST_KEPT_BYTES = 1024 * KIB;
const ALL_LARGE_BYTES = 16 * 1024 * KIB;

/** The kept bodies that are not small, oldest first. */
const large = new Set<ResponseBody>();
let largeBytes = 0;

/** Follows one response's body, and keeps a copy of it, as it was on the wire, if the status is an error. */
export class ResponseBody {
  state: 'awaited' | 'arriving' | 'whole' | 'cut' = 'awaited';
  /** Why it was cut. Undefined if the application just stopped reading. */
  error: unknown = undefined;
  watcher: { onBodyChange(body: ResponseBody): void } | undefined = undefined;
  private chunks: Buffer[] | undefined;
  private bytes = 0;

  constructor(status: number) {
    this.chunks = status >= 400 ? [] : undefined;
  }

  get isOver(): boolean {
    return this.state === 'whole' || this.state === 'cut';
  }

  /** Undefined unless all of it came, and is still kept. Always the same Buffer, which must not be changed. */
  get content(): Buffer | undefined {
    if (this.state !== 'whole' || !this.chunks) return undefined;
    if (this.chunks.length !== 1) this.chunks = [Buffer.concat(this.chunks)];
    return this.chunks[0];
  }

  add(chunk: Uint8Array): void {
    if (this.chunks) this.keep(this.chunks, chunk);
    if (this.state === 'awaited') this.become('arriving');
  }

  end(): void {
    if (!this.isOver) this.become('whole');
  }

  cut(error: unknown): void {
    if (this.isOver) return;
    this.error = error;
    this.forget();
    this.become('cut');
  }

  private become(state: ResponseBody['state']): void {
    this.state = state;
    this.watcher?.onBodyChange(this);
  }

  private keep(chunks: Buffer[], chunk: Uint8Array): void {
    if (this.bytes + chunk.length > LARGEST_KEPT_BYTES) {
      this.forget();
      return;
    }
    // The application may change its chunk, and a slice would keep the socket's whole buffer alive.
    chunks.push(Buffer.from(chunk));
    this.bytes += chunk.length;
    if (this.bytes <= SMALL_BODY_BYTES) return;
    largeBytes += large.has(this) ? chunk.length : this.bytes;
    for (const oldest of large.add(this)) {
      if (largeBytes <= ALL_LARGE_BYTES) break;
      oldest.forget();
    }
  }

  private forget(): void {
    if (large.delete(this)) largeBytes -= this.bytes;
    this.chunks = undefined;
  }
}

/** Takes headers in any form that Node or undici gives them: names and values in turn, or an object. */
export class RawHead implements ResponseHead {
  readonly statusText: string;

  constructor(
    readonly status: number,
    statusText: unknown,
    private readonly raw: unknown,
  ) {
    this.statusText = String(statusText ?? '');
  }

  header(name: string): string | undefined {
    const { raw } = this;
    if (!Array.isArray(raw)) return (raw as Record<string, unknown> | undefined)?.[name]?.toString();
    for (let at = 0; at < raw.length; at += 2)
      if (raw[at].length === name.length && String(raw[at]).toLowerCase() === name)
        return String(raw[at + 1]);
    return undefined;
  }

  headers(): HeaderList {
    const flat: unknown[] = Array.isArray(this.raw) ? this.raw : Object.entries(this.raw ?? {}).flat();
    const list: [string, string][] = [];
    for (let at = 0; at + 1 < flat.length; at += 2) {
      const name = textOf(flat[at]);
      const value = flat[at + 1];
      // HTTP/2 lists the status among the headers.
      if (name.startsWith(':')) continue;
      if (Array.isArray(value)) for (const each of value) list.push([name, textOf(each)]);
      else list.push([name, textOf(value)]);
    }
    return list;
  }
}

function textOf(value: unknown): string {
  return Buffer.isBuffer(value) ? value.toString('latin1') : String(value);
}
