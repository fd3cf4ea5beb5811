import type { Names } from '../names/names.js';
import type { Endpoint } from '../names/service.js';
import type { Node } from './node.js';
import type { Tree } from './tree.js';

/** Names the caller and the callee of each attempt, and learns who answers at each address. */
export function nameEnds(tree: Tree, names: Names, nowMs: number): void {
  for (const node of tree.attempts) {
    const { server } = node;
    const sender = node.role === 'entry' ? node.parent : node;
    node.from = sender ? inboundOf(sender) : names.untraced.endpoint('');
    if (!server) continue;
    node.to = server.site.endpoint;
    node.calleeKnown = true;
    if (sender) node.to.called = true;
    const client = server.enclosingClient;
    if (client) names.noteAnswer(client.site, node.to, nowMs);
  }
  for (const carrier of tree.carriers) {
    carrier.to = carrier.answer?.to ?? null;
    carrier.calleeKnown = true;
  }
  for (const node of tree.attempts) {
    if (node.to) continue;
    node.calleeKnown = names.answererOf(node.site, nowMs) !== null;
    node.to = isFiledUnderCallee(node) ? node.site.endpoint : names.calleeOf(node.site, nowMs);
  }
}

function inboundOf(sender: Node): Endpoint {
  const { top } = sender;
  return top.role === 'entry' ? top.site.endpoint : top.site.service.endpoint('');
}

/** Some tracers report a call to a cache or database under the callee's service name. */
function isFiledUnderCallee({ site, top }: Node): boolean {
  return site.service !== top.site.service && site.peer.address === '' && site.peerService === '';
}
