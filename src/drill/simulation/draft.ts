/** Drafts a topology file from what traces show, and marks what they cannot. */
import type { Chain, EdgeProfile } from '../../analysis/results.js';

const GUESS = '# GUESS:';

const quote = (name: string) => JSON.stringify(name);
const round = (value: number) => Number(value.toPrecision(3));
const durationOf = (ms: number) => `${Math.max(1, Math.round(ms))}ms`;

/** Models all that the entry of the worst chain reaches. Undefined when the traces hold no edge. */
export function draftTopology(profiles: EdgeProfile[], chains: Chain[]): string | undefined {
  const worst = chains[0]?.path ?? [];
  const [entry] = worst;
  const leaf = worst.at(-1);
  if (entry === undefined || leaf === undefined) return undefined;
  const { callsOf, cut } = acyclicFrom(entry, profiles);
  const others = [...new Set(profiles.map(({ caller }) => caller))].filter((name) => !callsOf.has(name));
  const perSecond = Math.max(
    0,
    ...(callsOf.get(entry) ?? []).map((call) => call.callsPerSecond / (call.callsPerRequest || 1)),
  );
  return [
    '# Drafted from traces. Check each GUESS: traces do not show those.',
    '# The model makes calls one after another, and takes them for reads. Mark any other with write: true.',
    ...(others.length > 0
      ? [`# Left out, since ${quote(entry)} does not reach them: ${others.map(quote).join(', ')}`]
      : []),
    ...cut.map(
      ({ caller, callee }) => `# Left out, since it closes a cycle: ${quote(caller)} calls ${quote(callee)}`,
    ),
    'duration: 60s',
    'users:',
    `  to: ${quote(entry)}`,
    `  perSecond: ${Math.min(10_000, Math.max(0.1, round(perSecond)))}  # as traced: too low if traces are sampled without a threshold`,
    `  timeout: 10s  ${GUESS} how long a user waits`,
    '  arrivals: random',
    `watch: ${quote(leaf)}`,
    'services:',
    ...[...callsOf].flatMap(([name, calls]) => serviceLines(name, calls, profiles)),
    'events:',
    '  # An outage at the end of the chain with the highest worst case. Try a latency in place of failures.',
    `  - { at: 10s, for: 20s, service: ${quote(leaf)}, failures: 100% }`,
    '',
  ].join('\n');
}

/**
 * The calls of each service that `entry` reaches, and those `cut` to break cycles. It does not recurse: chains can
 * be deep.
 */
function acyclicFrom(entry: string, profiles: EdgeProfile[]) {
  const edgesOf = (name: string) => profiles.filter(({ caller }) => caller === name).reverse();
  const callsOf = new Map<string, EdgeProfile[]>([[entry, []]]);
  const cut: EdgeProfile[] = [];
  const stack = [{ name: entry, left: edgesOf(entry) }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const edge = top.left.pop();
    if (!edge) stack.pop();
    else if (stack.some(({ name }) => name === edge.callee)) cut.push(edge);
    else {
      callsOf.get(top.name)?.push(edge);
      if (callsOf.has(edge.callee)) continue;
      callsOf.set(edge.callee, []);
      stack.push({ name: edge.callee, left: edgesOf(edge.callee) });
    }
  }
  return { callsOf, cut };
}

function serviceLines(name: string, calls: EdgeProfile[], profiles: EdgeProfile[]): string[] {
  const [inbound] = profiles
    .filter(({ callee }) => callee === name)
    .sort((a, b) => b.callsPerSecond - a.callsPerSecond);
  const belowMs = calls.reduce((sum, call) => sum + call.callsPerRequest * call.latencyMs.p50, 0);
  return [
    `  ${quote(name)}:`,
    inbound
      ? `    latency: ${durationOf(inbound.latencyMs.p50 - belowMs)}`
      : `    latency: 1ms  ${GUESS} its own work, apart from its calls`,
    ...failureLines(inbound, calls),
    `    instances: 1  ${GUESS} each has its own budget and breaker`,
    `    workers: 1000  ${GUESS} capacity, as the requests that one instance serves at once`,
    `    queue: 1000  ${GUESS} the requests that may wait for a worker`,
    ...(calls.length > 0 ? ['    calls:', ...calls.flatMap(callLines)] : []),
  ];
}

/**
 * A service's own failure share is 1 - (its success share) / (the chance that all its calls succeed). The model
 * adds the rest.
 */
function failureLines(inbound: EdgeProfile | undefined, calls: EdgeProfile[]): string[] {
  const callsSucceed = calls.reduce(
    (share, call) => share * (1 - call.failureShare ** call.maxAttempts) ** call.callsPerRequest,
    1,
  );
  const own = inbound && callsSucceed > 0 ? 1 - (1 - inbound.failureShare) / callsSucceed : 0;
  if (own < 0.0005) return [];
  const line = `failures: ${(own * 100).toFixed(1)}%`;
  // A model that is down from the start has no outage to show, and nothing to recover from.
  if (own > 0.5)
    return [`    # ${line}  ${GUESS} it was in an outage when traced, so its usual share is unknown`];
  return [`    ${line}${inbound?.timeoutMs ? '  # timeouts included, which the model answers at once' : ''}`];
}

function callLines(call: EdgeProfile): string[] {
  const { callee, callsPerRequest, maxAttempts, timeoutMs, backoffMs, jitter } = call;
  const [firstMs] = backoffMs;
  const backoff = `{ base: ${durationOf(firstMs ?? 0)}, max: ${durationOf(Math.max(0, ...backoffMs) * (jitter ? 1.25 : 1))}, jitter: ${jitter ? 'proportional' : 'none'} }`;
  return [
    `      - to: ${quote(callee)}`,
    `        times: ${Math.min(1000, Math.max(0.001, round(callsPerRequest || 1)))}`,
    maxAttempts > 1
      ? `        attempts: ${Math.min(100, maxAttempts)}  # the most seen; its limit may be higher`
      : `        attempts: 1  ${GUESS} no retry was seen, but it may not have had cause`,
    timeoutMs === null
      ? `        # timeout: 1s  ${GUESS} no attempt was seen to time out`
      : `        timeout: ${durationOf(timeoutMs)}`,
    ...(firstMs === undefined ? [] : [`        backoff: ${backoff}`]),
  ];
}
