/** OTLP's answers: `ExportTraceServiceResponse` for a receipt and `google.rpc.Status` for a refusal. */
import { Writer } from 'protobufjs/minimal.js';
import { type ExportReceipt, ExportRefusal, REFUSALS, RETRY_AFTER_SECONDS } from './refusal.js';

const RETRY_INFO = 'type.googleapis.com/google.rpc.RetryInfo';
const EMPTY = Buffer.alloc(0);

const varint = (field: number) => field << 3;
const delimited = (field: number) => (field << 3) | 2;

export function jsonReply(answer: ExportReceipt | ExportRefusal): Buffer {
  return Buffer.from(JSON.stringify(asObject(answer)));
}

function asObject(answer: ExportReceipt | ExportRefusal): object {
  if (answer instanceof ExportRefusal) return { code: REFUSALS[answer.kind].grpc, message: answer.message };
  if (answer.rejectedSpans === 0) return {};
  return { partialSuccess: { rejectedSpans: String(answer.rejectedSpans), errorMessage: answer.message } };
}

export function protobufReply(answer: ExportReceipt | ExportRefusal): Buffer {
  if (answer instanceof ExportRefusal) return Buffer.from(status(answer).finish());
  return answer.rejectedSpans === 0 ? EMPTY : Buffer.from(partialSuccess(answer).finish());
}

function partialSuccess({ rejectedSpans, message }: ExportReceipt): Writer {
  const writer = Writer.create().uint32(delimited(1)).fork();
  writer.uint32(varint(1)).int64(rejectedSpans);
  writer.uint32(delimited(2)).string(message);
  return writer.ldelim();
}

function status({ kind, message }: ExportRefusal): Writer {
  const writer = Writer.create();
  writer.uint32(varint(1)).int32(REFUSALS[kind].grpc);
  writer.uint32(delimited(2)).string(message);
  if (REFUSALS[kind].result !== 'shed') return writer;
  // details: [Any { type_url, value: RetryInfo { retry_delay: Duration { seconds } } }]
  writer.uint32(delimited(3)).fork().uint32(delimited(1)).string(RETRY_INFO);
  writer.uint32(delimited(2)).fork().uint32(delimited(1)).fork();
  writer.uint32(varint(1)).int64(RETRY_AFTER_SECONDS);
  return writer.ldelim().ldelim().ldelim();
}
