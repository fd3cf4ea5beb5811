/** OTLP's answers: `ExportTraceServiceResponse` for a receipt and `google.rpc.Status` for a refusal. */
import { Writer } from 'protobufjs/minimal.js';
import { REFUSALS, RETRY_AFTER_SECONDS, type Receipt, Refusal } from './refusal.js';

const RETRY_INFO = 'type.googleapis.com/google.rpc.RetryInfo';
const EMPTY = Buffer.alloc(0);

const varint = (field: number) => field << 3;
const delimited = (field: number) => (field << 3) | 2;

export function jsonReply(answer: Receipt | Refusal): Buffer {
  return Buffer.from(JSON.stringify(asObject(answer)));
}

function asObject(answer: Receipt | Refusal): object {
  if (answer instanceof Refusal) return { code: REFUSALS[answer.kind].grpc, message: answer.message };
  if (answer.rejectedSpans === 0) return {};
  return { partialSuccess: { rejectedSpans: String(answer.rejectedSpans), errorMessage: answer.message } };
}

export function protobufReply(answer: Receipt | Refusal): Buffer {
  if (answer instanceof Refusal) return Buffer.from(status(answer).finish());
  return answer.rejectedSpans === 0 ? EMPTY : Buffer.from(partialSuccess(answer).finish());
}

function partialSuccess({ rejectedSpans, message }: Receipt): Writer {
  const writer = Writer.create().uint32(delimited(1)).fork();
  writer.uint32(varint(1)).int64(rejectedSpans);
  writer.uint32(delimited(2)).string(message);
  return writer.ldelim();
}

function status({ kind, message }: Refusal): Writer {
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
