/** Reads request bodies into memory, under one budget that all connections share. */
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { formatDuration } from '../../conventions/format.js';
import { type Limits, sizeText } from '../limits.js';
import { ExportRefusal } from './refusal.js';

/** gRPC's prefix to a message. The exact size is checked once a body is unpacked. */
const FRAMING_BYTES = 5;

/** The size of the shared buffer in which `join` puts a body together. It holds a usual batch several times over. */
const SCRATCH_BYTES = 2 ** 20;

/** An export normally arrives in milliseconds. One that takes this long is turned away if another needs its memory. */
const STALLED_MS = 1000;
/** Uploads that send nothing hold no bytes, but each holds a socket or a stream. */
const MAX_UPLOADS = 4096;

/** A body that is still arriving. */
interface Upload {
  readonly sinceMs: number;
  bytes: number;
  refuse(refusal: ExportRefusal): void;
}

/** A request's bytes, in the pieces in which they came. */
export interface BufferedBody {
  chunks: Buffer[];
  bytes: number;
}

const DISPLACED = new ExportRefusal(
  'stalled',
  'The request was slow to arrive, and its memory was needed for others. Retry shortly.',
  'uploadTime',
);

export class Bodies {
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  private readonly limits: Limits;
  private readonly tooLarge: ExportRefusal;
  private readonly full: ExportRefusal;
  private readonly slow: ExportRefusal;
  /** Oldest first. */
  private readonly uploads = new Set<Upload>();
  private bytesBuffered = 0;
  /** Of those, the bytes of whole bodies that wait for their turn. */
  private bytesWaiting = 0;

  constructor(limits: Limits) {
    this.limits = limits;
    this.tooLarge = tooLarge(limits.requestBytes);
    this.full = new ExportRefusal(
      'shed',
      `Overloaded: requests in memory have reached limits.inflightBytes (${sizeText(limits.inflightBytes)}). Retry shortly.`,
      'inflightBytes',
    );
    this.slow = new ExportRefusal(
      'stalled',
      `The request took longer to arrive than limits.uploadTime (${formatDuration(limits.uploadMs)}).`,
      'uploadTime',
    );
  }

  get bufferedBytes(): number {
    return this.bytesBuffered;
  }

  /** A body stays on the budget until it is given to `release`. */
  read(stream: Readable, declaredBytes: number): Promise<BufferedBody | ExportRefusal> {
    if (this.isTooLarge(declaredBytes)) return Promise.resolve(this.tooLarge);
    if (!this.fits(this.bytesWaiting + declaredBytes)) return Promise.resolve(this.full);
    if (this.uploads.size >= MAX_UPLOADS) this.uploads.values().next().value?.refuse(DISPLACED);
    return new Promise((resolve) => {
      const chunks: Buffer[] = [];
      const finish = (outcome: BufferedBody | ExportRefusal) => {
        clearTimeout(timer);
        stream.off('data', onData).off('end', onEnd).off('close', onClose);
        this.uploads.delete(upload);
        if (outcome instanceof ExportRefusal) this.bytesBuffered -= upload.bytes;
        else this.bytesWaiting += upload.bytes;
        resolve(outcome);
      };
      const upload: Upload = { sinceMs: performance.now(), bytes: 0, refuse: finish };
      this.uploads.add(upload);
      const onData = (chunk: Buffer) => {
        if (this.isTooLarge(upload.bytes + chunk.length)) return finish(this.tooLarge);
        if (!this.makeRoom(upload, chunk.length)) return finish(this.full);
        chunks.push(chunk);
        upload.bytes += chunk.length;
        this.bytesBuffered += chunk.length;
      };
      const onEnd = () => finish({ chunks, bytes: upload.bytes });
      const onClose = () =>
        finish(new ExportRefusal('invalid', 'The sender hung up before the end of its request.'));
      const timer = setTimeout(finish, this.limits.uploadMs, this.slow);
      stream.on('data', onData).on('end', onEnd).on('close', onClose);
    });
  }

  /** Reads a body to its end and keeps none of it. */
  async skip(stream: Readable): Promise<void> {
    const signal = AbortSignal.timeout(this.limits.uploadMs);
    await finished(stream.resume(), { writable: false, signal }).catch(() => {});
  }

  release(body: BufferedBody): void {
    this.bytesBuffered -= body.bytes;
    this.bytesWaiting -= body.bytes;
  }

  /**
   * The body in one shared buffer, valid until the next call. Allocating one for each body would cause full garbage
   * collections.
   */
  join({ chunks, bytes }: BufferedBody): Buffer {
    if (bytes > SCRATCH_BYTES) return Buffer.concat(chunks, bytes);
    let at = 0;
    for (const chunk of chunks) at += chunk.copy(this.scratch, at);
    return this.scratch.subarray(0, bytes);
  }

  private isTooLarge(bytes: number): boolean {
    return bytes > this.limits.requestBytes + FRAMING_BYTES;
  }

  private fits(bytes: number): boolean {
    return bytes <= this.limits.inflightBytes + FRAMING_BYTES;
  }

  /**
   * Turns away stalled uploads, oldest first, and then one that is larger than the upload that needs the room. Turning
   * away the newcomer instead would let a few stalled senders blind the collector.
   */
  private makeRoom(needy: Upload, addedBytes: number): boolean {
    if (this.fits(this.bytesBuffered + addedBytes)) return true;
    const stalledBeforeMs = Math.min(needy.sinceMs, performance.now() - STALLED_MS);
    let largest = needy;
    for (const upload of this.uploads) {
      if (upload.sinceMs < stalledBeforeMs && upload.bytes > 0) upload.refuse(DISPLACED);
      else if (upload.bytes > largest.bytes) largest = upload;
      if (this.fits(this.bytesBuffered + addedBytes)) return true;
    }
    if (largest.bytes <= needy.bytes + addedBytes) return false;
    largest.refuse(this.full);
    return true;
  }
}

export function tooLarge(maxBytes: number): ExportRefusal {
  return new ExportRefusal(
    'too-large',
    `The request is larger than limits.requestBytes (${sizeText(maxBytes)} after inflation). Send smaller batches.`,
    'requestBytes',
  );
}
