/** What a span asked for: a name that is safe to show, and a hash that tells one request from another. */
import { hashBytes, hashText, hashUnit } from '../hash.js';
import { memo, memoPair } from '../memo.js';
import type { Span } from '../span.js';
import { SLOT } from './attributes.js';
import type { Draft, Utf8 } from './draft.js';
import { labelOf, operationOfName, operationOfPath } from './names.js';
import { pathEnd, pathStart, queryEnd } from './url.js';

/** gRPC's own tracing names its spans so, and gives them no kind and no RPC attributes. */
const GRPC_SPAN = /^(Attempt|Recv)\.([\w.]{1,200})[./](\w+)$/;

/** .NET replaces every value of a query with a word, or the whole query with a star. */
const REDACTED = /(=Redacted|(^|\?)\*)$/;
const STAR = 42;
const SLASH = 47;
const QUESTION_MARK = 63;
const LETTER_D = 100;

const methodOf = memo((text) => (/^[a-z_-]{1,20}$/i.test(text) ? text.toUpperCase() : '_OTHER'));
const systemOf = memo((text) => labelOf(text).toLowerCase());
const routeName = memoPair((method, route) => `${method} ${labelOf(route)}`.trimStart());
const rpcName = memoPair((service, method) =>
  labelOf(service && !method.includes('/') ? `${service}/${method}` : method.replace(/^\//, '')),
);
const verbOf = memo(
  (text) => /^[\s(]*([a-z][a-z_.]{0,31})(?![^\s(;:])/i.exec(text)?.[1]?.toUpperCase() ?? '',
);
/** What a span's name says, where its attributes say nothing. */
const named = memo((name) => ({
  operation: operationOfName(name),
  // A wrapper may number its spans: "attempt 1", "attempt 2".
  hash: hashText(name.replace(/\b(attempt|try|retry)[\s#:=_-]{0,3}\d+/i, '$1')),
  grpc: GRPC_SPAN.exec(name),
}));

export function describeRequest(draft: Draft, span: Span): void {
  if (draft.has(SLOT.method)) span.method = methodOf(draft.text(SLOT.method));
  else if (draft.has(SLOT.bareMethod)) describeBareMethod(draft, span);
  if (span.method === '_OTHER' && draft.has(SLOT.originalMethod))
    span.method = methodOf(draft.text(SLOT.originalMethod));
  if (draft.has(SLOT.dbSystem) || draft.has(SLOT.dbStatement)) describeStatement(draft, span);
  else if (draft.has(SLOT.rpcSystem) || draft.has(SLOT.rpcMethod)) describeRpc(draft, span);
  else if (span.method || draft.has(SLOT.url) || draft.has(SLOT.httpStatus) || draft.has(SLOT.zipkinPath))
    describeHttp(draft, span);
  else describeByName(draft, span);
}

/** An attribute named `method` is Spring's HTTP method on a span with a URL, and the application's own on any other. */
function describeBareMethod(draft: Draft, span: Span): void {
  const text = draft.text(SLOT.bareMethod);
  if (draft.has(SLOT.url)) span.method = methodOf(text);
  else span.detailHash = hashText(text, span.detailHash);
}

function describeHttp(draft: Draft, span: Span): void {
  span.protocol = 'http';
  const slot = draft.has(SLOT.url) ? SLOT.url : draft.has(SLOT.path) ? SLOT.path : SLOT.zipkinPath;
  const route = draft.text(SLOT.route);
  if (route) span.operation = routeName(span.method, route);
  let hash = hashText(span.method);
  if (!draft.has(slot)) {
    span.queryHidden = true;
    span.operation ||= named(draft.name).operation;
    span.requestHash = hashText(route || draft.name, hash);
    return;
  }
  const target = draft.utf8(slot);
  const { bytes } = target;
  const pathFrom = pathStart(target);
  const pathTo = pathEnd(target, pathFrom);
  const queryTo = queryEnd(target, pathTo);
  span.operation ||= operationOfPath(span.method, hash, bytes, pathFrom, pathTo);

  // The hash is of `PATH?QUERY`, in whichever attributes the two came. An empty path is `/`.
  hash = pathFrom === pathTo ? hashUnit(hash, SLASH) : hashBytes(bytes, pathFrom, pathTo, hash);
  hash = hashUnit(hash, QUESTION_MARK);
  if (pathTo < queryTo) describeQueryString(span, hash, { bytes, from: pathTo, to: queryTo });
  else if (draft.has(SLOT.query)) describeQueryString(span, hash, draft.utf8(SLOT.query));
  else {
    span.requestHash = hash;
    // Zipkin's tracers record the path alone.
    span.queryHidden = slot === SLOT.zipkinPath;
  }
}

function describeQueryString(span: Span, pathHash: number, { bytes, from, to }: Utf8): void {
  span.requestHash = hashBytes(bytes, bytes[from] === QUESTION_MARK ? from + 1 : from, to, pathHash);
  const mayBeRedacted = bytes[to - 1] === LETTER_D || bytes[to - 1] === STAR;
  span.queryHidden = mayBeRedacted && REDACTED.test(bytes.toString('latin1', Math.max(from, to - 9), to));
}

function describeRpc(draft: Draft, span: Span): void {
  span.protocol = 'rpc';
  span.system = systemOf(draft.text(SLOT.rpcSystem));
  const method = draft.text(SLOT.rpcMethod);
  span.operation = method ? rpcName(draft.text(SLOT.rpcService), method) : named(draft.name).operation;
  span.requestHash = hashText(span.operation);
}

function describeStatement(draft: Draft, span: Span): void {
  span.protocol = 'db';
  span.system = systemOf(draft.text(SLOT.dbSystem));
  const statement = draft.text(SLOT.dbStatement);
  const operation = draft.text(SLOT.dbOperation);
  span.operation = verbOf(operation) || verbOf(statement.slice(0, 48)) || verbOf(draft.name) || 'QUERY';
  span.requestHash = hashText(statement || draft.name, hashText(draft.text(SLOT.dbCollection)));
  if (!draft.has(SLOT.url)) return;
  // Stores that speak HTTP say what was asked in the URL.
  const url = draft.utf8(SLOT.url);
  span.requestHash = hashBytes(url.bytes, pathStart(url), url.to, span.requestHash);
}

function describeByName(draft: Draft, span: Span): void {
  const { operation, hash, grpc } = named(draft.name);
  if (grpc && (grpc[1] === 'Recv' || draft.has(SLOT.grpcRetries))) {
    span.protocol = 'rpc';
    span.kind = grpc[1] === 'Recv' ? 'server' : 'client';
    span.operation = rpcName(grpc[2] ?? '', grpc[3] ?? '');
    span.requestHash = hashText(span.operation);
  } else {
    span.operation = operation;
    span.requestHash = hash;
  }
}
