/** Turns a trace into rows for the page. Of a large one it keeps failures and retries first, and counts the rest. */
import { hexOf } from '../../traces/ids.js';
import { byStart } from '../buffer/buffered-span.js';
import { groupBy } from '../lists.js';
import type { Site } from '../names/site.js';
import { isFailure, type Reading, type SeenAttempt, type SpanNode } from '../reading/reading.js';
import { childrenOf } from '../reading/tree.js';
import type { ExampleTrace, TraceRow } from '../results.js';

/** Of a long call, this many attempts from each end are sure to be kept. */
const ENDS_OF_CALL = 4;
/** Of a very deep trace, the nearest ancestors are kept. */
const MAX_ANCESTORS = 40;

interface Drawing {
  traceId: string;
  maxRows: number;
  /** The attempt that made the trace an example, if one did. */
  focus?: SeenAttempt;
  /** Names the callee of a site at which no server has answered. */
  calleeName(site: Site): string;
}

/** Depth first, siblings by start. */
export function exampleOf(reading: Reading, drawing: Drawing): ExampleTrace {
  const kept = choose(reading, drawing);
  const rows: TraceRow[] = [];
  const latestFirst = (nodes: SpanNode[], above: TraceRow | null) =>
    nodes.sort((a, b) => byStart(b.span, a.span)).map((node) => ({ node, above }));
  const stack = latestFirst(
    reading.nodes.filter((node) => !node.parent),
    null,
  );
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { node, above } = next;
    const row = kept.has(node) ? rowOf(node, above, drawing) : null;
    if (row) rows.push(row);
    else if (above) above.folded++;
    for (const child of latestFirst(childrenOf(node), row ?? above)) stack.push(child);
  }
  return { traceId: drawing.traceId, rows, omitted: reading.nodes.length - rows.length };
}

function choose({ nodes, attempts }: Reading, { maxRows, focus }: Drawing): Set<SpanNode> {
  if (nodes.length <= maxRows) return new Set(nodes);
  const kept = new Set<SpanNode>();
  const keep = (node: SpanNode) => {
    if (kept.size >= maxRows) return;
    const path = missingPath(node, kept);
    if (kept.size + path.length <= maxRows) for (const step of path) kept.add(step);
  };
  const keepAttempt = ({ node, server }: SeenAttempt) => keep(server ?? node);

  const troubled = attempts.filter(isTroubled).sort((a, b) => byStart(a.span, b.span));
  const worstOfEachSite = [...groupBy(troubled, ({ site }) => site).values()]
    .map((alike) => alike.reduce((worst, attempt) => (attempt.number > worst.number ? attempt : worst)))
    .sort((a, b) => b.number - a.number);
  for (const attempt of focus ? [focus, ...worstOfEachSite] : worstOfEachSite)
    for (const member of endsOfCall(attempt)) keepAttempt(member);
  for (const attempt of troubled) keepAttempt(attempt);
  for (const node of nodes) if (isFailure(node.span.result)) keep(node);
  // Healthy spans only give context, and hundreds of them would bury the rest.
  const room = troubled.length > 0 ? Math.min(maxRows, kept.size + maxRows / 10) : maxRows;
  for (const node of nodes.toSorted((a, b) => byStart(a.span, b.span))) if (kept.size < room) keep(node);
  return kept;
}

function isTroubled(attempt: SeenAttempt): boolean {
  return (
    attempt.failed || attempt.isRepeat || attempt.next !== null || attempt.denied || attempt.marks.heldMs > 0
  );
}

function endsOfCall(attempt: SeenAttempt): SeenAttempt[] {
  const call: SeenAttempt[] = [];
  for (let member: SeenAttempt | null = attempt.last; member; member = member.previous) call.push(member);
  return [attempt, ...call.slice(-ENDS_OF_CALL), ...call.slice(0, ENDS_OF_CALL)];
}

/** The node and those of its ancestors that are not kept yet. */
function missingPath(node: SpanNode, kept: Set<SpanNode>): SpanNode[] {
  const path: SpanNode[] = [];
  for (let step: SpanNode | null = node; step && !kept.has(step); step = step.parent)
    if (path.push(step) === MAX_ANCESTORS) break;
  return path;
}

function rowOf(node: SpanNode, above: TraceRow | null, drawing: Drawing): TraceRow {
  const { span, site, attempt } = node;
  const result = attempt?.result ?? span.result;
  const status = attempt?.status ?? span.status;
  const denied = attempt?.denied ?? false;
  const isCall = attempt && attempt.kind !== 'delivery' && (attempt.from || attempt.retry || attempt.next);
  return {
    spanId: hexOf(span.idHigh, span.idLow),
    parentId: above?.spanId ?? null,
    service: site.service.name,
    operation: site.operation,
    kind: site.kind,
    callee: attempt && !attempt.seenAtCallee ? (attempt.to?.service.name ?? drawing.calleeName(site)) : null,
    startMs: span.startMs,
    durationMs: span.endMs - span.startMs,
    heldMs: span.heldMs,
    failed: isFailure(result),
    timedOut: result === 'abandoned' && !denied,
    status: status < 0 ? null : status,
    attempt: isCall && !denied ? attempt.number : null,
    delivery: attempt?.kind === 'delivery' ? attempt.number : null,
    unseenRetries: attempt?.unseenRetries ?? 0,
    extra: node.extra,
    denied,
    folded: 0,
  };
}
