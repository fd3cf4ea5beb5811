/**
 * Cuts a stream of bytes into OTLP protobuf requests. A bare request is a run of ResourceSpans fields, each
 * a valid request by itself. The OpenTelemetry Collector's file exporter puts a 4-byte length before each.
 */
import { Reader } from 'protobufjs/minimal';
import { DecodeError } from '../batch.js';

const MAX_MESSAGE_BYTES = 256 * 2 ** 20;
const RESOURCE_SPANS_TAG = 10;

export type Framing = 'bare' | 'length-prefixed';

export function framingOf(head: Buffer): Framing | undefined {
  // A line break is the same byte as the first tag, but text has no other control characters.
  if (!head.subarray(0, 64).some((byte) => byte < 32 && byte !== 9 && byte !== 10 && byte !== 13))
    return undefined;
  if (head[0] === RESOURCE_SPANS_TAG) return 'bare';
  return head[4] === RESOURCE_SPANS_TAG && head.readUInt32BE(0) <= MAX_MESSAGE_BYTES
    ? 'length-prefixed'
    : undefined;
}

export class ProtobufSplitter {
  private buffered: Buffer[] = [];
  private bufferedBytes = 0;
  private needed = 1;
  private offset = 0;

  constructor(
    private readonly framing: Framing,
    private readonly emit: (request: Buffer) => void,
  ) {}

  get place(): string {
    return `the message at byte ${this.offset}`;
  }

  write(chunk: Buffer): void {
    this.buffered.push(chunk);
    this.bufferedBytes += chunk.length;
    if (this.bufferedBytes < this.needed) return;
    let bytes = Buffer.concat(this.buffered);
    for (this.needed = this.sizeOf(bytes); this.needed <= bytes.length; this.needed = this.sizeOf(bytes)) {
      this.emit(bytes.subarray(this.framing === 'bare' ? 0 : 4, this.needed));
      this.offset += this.needed;
      bytes = bytes.subarray(this.needed);
    }
    this.buffered = [bytes];
    this.bufferedBytes = bytes.length;
  }

  end(): undefined {
    if (this.bufferedBytes > 0)
      throw new DecodeError('the protobuf stops in the middle of a message: it is cut off');
  }

  /** The size of the first message, or more than there is if even its length is not here yet. */
  private sizeOf(bytes: Buffer): number {
    if (bytes.length < (this.framing === 'bare' ? 2 : 4)) return bytes.length + 1;
    let size: number;
    if (this.framing === 'bare') {
      if (bytes[0] !== RESOURCE_SPANS_TAG)
        throw new DecodeError('invalid OTLP protobuf: expected resource spans');
      if (bytes.length < 12 && bytes.subarray(1).every((byte) => byte >= 128)) return bytes.length + 1;
      const reader = new Reader(Buffer.concat([bytes.subarray(1, 12)], 11));
      size = 1 + reader.uint32() + reader.pos;
    } else size = 4 + bytes.readUInt32BE(0);
    if (size > MAX_MESSAGE_BYTES) throw new DecodeError('a protobuf message is over the limit of 256 MiB');
    return size;
  }
}
