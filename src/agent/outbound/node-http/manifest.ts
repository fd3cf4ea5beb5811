// Proxy agents that stand in for Node's `Agent` without extending it. Only their public `addRequest` is wrapped.
import { type Adapter, ANY_VERSION } from '../../manifest/adapter.js';

export const proxyAgents: Adapter = {
  name: 'agent-base',
  kind: 'proxy',
  versions: ANY_VERSION,
  parts: { tunnel: ANY_VERSION, 'tunnel-agent': ANY_VERSION },
  files: {
    // From version 7 this file is gone, and the class extends Node's.
    'agent-base/dist/src/index.js': () => require('./install.js').patchAgentBase,
    'tunnel/lib/tunnel.js': () => require('./install.js').patchTunnel,
    'tunnel-agent/index.js': () => require('./install.js').patchTunnel,
  },
};
