/** Reads request bodies into memory, under one budget that all connections share. */
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { type Limits, sizeText } from '../limits.js';
import { Refusal } from './refusal.js';

/** gRPC's prefix to a message. The exact size is checked once a body is unpacked. */
const FRAMING_BYTES = 5;

/** Holds a usual batch several times over. */
const SCRATCH_BYTES = 2 ** 20;

/** A request's bytes, in the pieces in which they came. */
export interface Body {
  chunks: Buffer[];
  bytes: number;
}

export class Bodies {
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  private readonly limits: Limits;
  private readonly tooLarge: Refusal;
  private readonly full: Refusal;
  private readonly slow: Refusal;
  private bytesHeld = 0;

  constructor(limits: Limits) {
    this.limits = limits;
    this.tooLarge = tooLarge(limits.requestBytes);
    this.full = new Refusal(
      'shed',
      `Overloaded: requests in memory have reached limits.inflightBytes (${sizeText(limits.inflightBytes)}). Retry shortly.`,
      'inflightBytes',
    );
    this.slow = new Refusal(
      'shed',
      `The request took longer to arrive than limits.uploadTime (${limits.uploadMs / 1000} s).`,
      'uploadTime',
    );
  }

  get heldBytes(): number {
    return this.bytesHeld;
  }

  /** A body stays on the budget until it is given to `release`. */
  read(stream: Readable, declaredBytes: number): Promise<Body | Refusal> {
    const early = this.refusalAt(declaredBytes, declaredBytes);
    if (early) return Promise.resolve(early);
    return new Promise((resolve) => {
      const chunks: Buffer[] = [];
      let bytes = 0;
      const finish = (outcome: Body | Refusal) => {
        clearTimeout(timer);
        stream.off('data', onData).off('end', onEnd).off('close', onClose);
        if (outcome instanceof Refusal) this.bytesHeld -= bytes;
        resolve(outcome);
      };
      const onData = (chunk: Buffer) => {
        const refusal = this.refusalAt(bytes + chunk.length, chunk.length);
        if (refusal) return finish(refusal);
        chunks.push(chunk);
        bytes += chunk.length;
        this.bytesHeld += chunk.length;
      };
      const onEnd = () => finish({ chunks, bytes });
      const onClose = () =>
        finish(new Refusal('invalid', 'The sender hung up before the end of its request.'));
      const timer = setTimeout(finish, this.limits.uploadMs, this.slow);
      stream.on('data', onData).on('end', onEnd).on('close', onClose);
    });
  }

  /** Reads a body to its end and keeps none of it. */
  async skip(stream: Readable): Promise<void> {
    const signal = AbortSignal.timeout(this.limits.uploadMs);
    await finished(stream.resume(), { writable: false, signal }).catch(() => {});
  }

  release(body: Body): void {
    this.bytesHeld -= body.bytes;
  }

  /** The body in one piece, which lasts until the next is joined. Fresh memory for each would bring on full collections. */
  join({ chunks, bytes }: Body): Buffer {
    if (bytes > SCRATCH_BYTES) return Buffer.concat(chunks, bytes);
    let at = 0;
    for (const chunk of chunks) at += chunk.copy(this.scratch, at);
    return this.scratch.subarray(0, bytes);
  }

  private refusalAt(requestBytes: number, addedBytes: number): Refusal | null {
    if (requestBytes > this.limits.requestBytes + FRAMING_BYTES) return this.tooLarge;
    return this.bytesHeld + addedBytes > this.limits.inflightBytes + FRAMING_BYTES ? this.full : null;
  }
}

export function tooLarge(maxBytes: number): Refusal {
  return new Refusal(
    'too-large',
    `The request is larger than limits.requestBytes (${sizeText(maxBytes)} after inflation). Send smaller batches.`,
    'requestBytes',
  );
}
