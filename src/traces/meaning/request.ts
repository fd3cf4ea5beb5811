/** What a span asked for: a name that is safe to show, and a hash that tells one request from another. */
import { HASH_SEED, hashText, hashUnit } from '../hash.js';
import { memo, memoPair } from '../memo.js';
import type { Span } from '../span.js';
import { SLOT } from './attributes.js';
import type { Draft } from './draft.js';
import { labelOf, operationOfName, operationOfPath } from './names.js';
import { pathStart } from './peer.js';

/** gRPC's own tracing names its spans so, and gives them no kind and no RPC attributes. */
const GRPC_SPAN = /^(Attempt|Recv)\.([\w.]{1,200})[./](\w+)$/;

const methodOf = memo((text) => (/^[a-z_-]{1,20}$/i.test(text) ? text.toUpperCase() : '_OTHER'));
const systemOf = memo((text) => labelOf(text).toLowerCase());
const routeName = memoPair((method, route) => `${method} ${labelOf(route)}`.trimStart());
const rpcName = memoPair((service, method) =>
  labelOf(service && !method.includes('/') ? `${service}/${method}` : method.replace(/^\//, '')),
);
const verbOf = memo(
  (text) => /^[\s(]*([a-z][a-z_.]{0,31})(?![^\s(;:])/i.exec(text)?.[1]?.toUpperCase() ?? '',
);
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
  if (draft.has(SLOT.dbSystem) || draft.has(SLOT.dbStatement)) describeQuery(draft, span);
  else if (draft.has(SLOT.rpcSystem) || draft.has(SLOT.rpcMethod)) describeRpc(draft, span);
  else if (span.method || draft.has(SLOT.url) || draft.has(SLOT.httpStatus) || draft.has(SLOT.zipkinPath))
    describeHttp(draft, span);
  else describeByName(draft, span);
}

function describeBareMethod(draft: Draft, span: Span): void {
  const text = draft.text(SLOT.bareMethod);
  if (draft.has(SLOT.url)) span.method = methodOf(text);
  else span.detailHash = hashText(text, span.detailHash);
}

function describeHttp(draft: Draft, span: Span): void {
  span.protocol = 'http';
  const target = draft.text(SLOT.url) || draft.text(SLOT.path) || draft.text(SLOT.zipkinPath);
  const route = draft.text(SLOT.route);
  if (route) span.operation = routeName(span.method, route);
  if (!target) {
    span.queryHidden = true;
    span.operation ||= named(draft.name).operation;
    span.requestHash = hashText(route || draft.name, hashText(span.method));
    return;
  }
  const from = pathStart(target);
  const fragment = target.indexOf('#', from);
  const end = fragment < 0 ? target.length : fragment;
  const mark = target.indexOf('?', from);
  const pathEnd = mark < 0 || mark > end ? end : mark;
  let hash = hashText(span.method);
  span.operation ||= operationOfPath(span.method, hash, target, from, pathEnd);

  hash = from === pathEnd ? hashUnit(hash, 47) : hashText(target, hash, from, pathEnd);
  hash = hashUnit(hash, 63);
  if (pathEnd < end) {
    span.requestHash = hashText(target, hash, pathEnd + 1, end);
    span.queryHidden = isRedacted(target);
  } else {
    const query = draft.text(SLOT.query);
    span.requestHash = hashText(query, hash, query.startsWith('?') ? 1 : 0);
    // Zipkin's tracers record the path alone.
    span.queryHidden = query ? isRedacted(query) : !draft.has(SLOT.url) && !draft.has(SLOT.path);
  }
}

/** .NET replaces every value with a word, or the whole query with a star. */
function isRedacted(query: string): boolean {
  return query.endsWith('=Redacted') || query.endsWith('?*') || query === '*';
}

function describeRpc(draft: Draft, span: Span): void {
  span.protocol = 'rpc';
  span.system = systemOf(draft.text(SLOT.rpcSystem));
  const method = draft.text(SLOT.rpcMethod);
  span.operation = method ? rpcName(draft.text(SLOT.rpcService), method) : named(draft.name).operation;
  span.requestHash = hashText(span.operation);
}

function describeQuery(draft: Draft, span: Span): void {
  span.protocol = 'db';
  span.system = systemOf(draft.text(SLOT.dbSystem));
  const statement = draft.text(SLOT.dbStatement);
  const operation = draft.text(SLOT.dbOperation);
  span.operation = verbOf(operation) || verbOf(statement.slice(0, 48)) || verbOf(draft.name) || 'QUERY';
  // Stores that speak HTTP say what was asked in the URL.
  const url = draft.text(SLOT.url);
  const asked = hashText(statement || draft.name, hashText(draft.text(SLOT.dbCollection), HASH_SEED));
  span.requestHash = hashText(url, asked, pathStart(url));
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
