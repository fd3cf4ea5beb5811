/** Reads streams of traces, in any format that we know, into spans. */
import { type Batch, DecodeError } from '../batch.js';
import { decodeDocument, NotTraces } from '../formats/documents.js';
import { SharedIds } from '../formats/shared-ids.js';
import { decodeOtlpProtobuf } from '../otlp/protobuf.js';
import type { Span } from '../span.js';
import { contentOf } from './content.js';
import { JsonSplitter } from './json-splitter.js';
import { framingOf, ProtobufSplitter } from './protobuf-splitter.js';

export interface StreamSummary {
  spans: number;
  /** Exports of metrics or logs, which were passed over. */
  otherSignals: number;
  warning: string | undefined;
}

/** Tells JSON from a log file, whose lines may start like JSON: `[12:00:01] started`, `2026-01-01 …`. */
const STARTS_LIKE_JSON =
  /^\s*($|\{|\[\s*($|[[\]{"]|(null|true|false|-?\d[\d.eE+-]*)\s*[,\]]\s*($|[[\]{"\dntf-]))|(null|true|false|-?\d[\d.eE+-]*|"[^\n]*")\s*$)/;

interface Splitter {
  readonly place: string;
  write(chunk: Buffer): void;
  end(): string | undefined;
}

export class TraceReader {
  private readonly sharedIds: SharedIds;

  constructor(private readonly emit: (spans: Span[], receivedAtMs?: number) => void) {
    this.sharedIds = new SharedIds(emit);
  }

  /** Throws NotTraces if the stream gave no span and shows no damage, and otherwise a DecodeError with the place. */
  async read(source: AsyncIterable<Buffer>): Promise<StreamSummary> {
    const summary: StreamSummary = { spans: 0, otherSignals: 0, warning: undefined };
    let splitter: Splitter | undefined;
    try {
      const { head, chunks } = await contentOf(source);
      splitter = this.splitterFor(head, summary);
      for await (const chunk of chunks) splitter.write(chunk);
      summary.warning = splitter.end();
    } catch (error) {
      const place = splitter ? `${splitter.place}: ` : '';
      if (error instanceof NotTraces && summary.spans === 0) throw new NotTraces(place + error.message);
      if (error instanceof DecodeError) throw new DecodeError(place + error.message, error.reason);
      const { code, message } = error as NodeJS.ErrnoException;
      if (code?.startsWith('Z_'))
        throw new DecodeError(`${place}the gzip data is damaged or cut off (${message})`);
      throw error;
    }
    if (summary.spans > 0) return summary;
    if (summary.warning) throw new DecodeError(`it holds no traces: ${summary.warning}`);
    throw new NotTraces(`it holds no traces${summary.otherSignals > 0 ? ', only metrics or logs' : ''}`);
  }

  /** Emits the spans that were waiting for the rest of their trace. */
  finish(): void {
    this.sharedIds.release();
  }

  private splitterFor(head: Buffer, summary: StreamSummary): Splitter {
    const accept = ({ spans, rejection }: Batch, sharesIds = false, receivedAtMs?: number) => {
      if (rejection) throw new DecodeError(rejection);
      summary.spans += spans.length;
      if (sharesIds) this.sharedIds.add(spans);
      else if (spans.length > 0) this.emit(spans, receivedAtMs);
    };
    const framing = framingOf(head);
    if (framing) return new ProtobufSplitter(framing, (request) => accept(decodeOtlpProtobuf(request)));
    if (head.length === 0) throw new NotTraces('it is empty, so it holds no traces');
    if (!STARTS_LIKE_JSON.test(head.toString()))
      throw new NotTraces('line 1: it is neither JSON nor OTLP protobuf, so it holds no traces');
    return new JsonSplitter((document) => {
      // Lines that were gathered into one list keep their own times of arrival.
      const isTimed = Array.isArray(document) && document.some((item) => item?.receivedAtMs !== undefined);
      for (const part of isTimed ? document : [document]) {
        const decoded = decodeDocument(part);
        summary.otherSignals += decoded.otherSignals;
        accept(decoded, decoded.sharesIds, decoded.receivedAtMs);
      }
    });
  }
}
