/** Who was on the other side of a span. */
import { memo } from '../memo.js';
import type { Span } from '../span.js';
import { SLOT } from './attributes.js';
import type { Draft } from './draft.js';
import { labelOf, printable } from './names.js';
import { pathStart } from './url.js';

const DEFAULT_PORTS: Record<string, string> = { http: ':80', https: ':443', ws: ':80', wss: ':443' };

/** `DB.internal.` and `db.internal` are one name in DNS. */
function hostName(text: string): string {
  return labelOf(text)
    .toLowerCase()
    .replace(/\.(?=(:\d+)?$)/, '');
}

const peerOfOrigin = memo((origin) => {
  const [, scheme = '', rest = ''] = /^(?:([\w+.-]+):\/\/)?(.*)$/s.exec(origin) ?? [];
  const host = hostName(rest.slice(rest.lastIndexOf('@') + 1));
  const port = Object.hasOwn(DEFAULT_PORTS, scheme) ? DEFAULT_PORTS[scheme] : '';
  return !host || /:\d+$/.test(host) ? host : host + port;
});

/** A host is nearly always seen with one port, so the last answer is kept. */
const hostOf = memo((text) => {
  const name = hostName(text);
  const bareIpv6 = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/.test(name);
  return {
    name: bareIpv6 ? `[${name}]` : name,
    isIp: bareIpv6 || /^(\[|\d+\.\d+\.\d+\.\d+(:|$))/.test(name),
    hasPort: !bareIpv6 && /:\d+$/.test(name),
    port: -1,
    joined: '',
  };
});

function join(host: ReturnType<typeof hostOf>, port: number): string {
  if (port <= 0 || host.hasPort) return host.name;
  if (host.port !== port) {
    host.port = port;
    host.joined = `${host.name}:${port}`;
  }
  return host.joined;
}

/** Istio names a cluster `outbound|9080|subset|reviews.shop.svc.cluster.local`. */
const serviceOfCluster = memo((cluster) =>
  cluster === '-' || cluster.startsWith('inbound|')
    ? ''
    : labelOf(cluster.slice(cluster.lastIndexOf('|') + 1)),
);

export function describePeer(draft: Draft, span: Span): void {
  if (span.kind === 'server') {
    // The caller's port changes with each connection, so it is left out.
    const caller = draft.text(SLOT.client) || draft.text(SLOT.socketHost);
    if (caller) span.peer = hostOf(caller).name;
  } else span.peer = calleeAddress(draft);
  if (draft.has(SLOT.configuredName)) span.configuredName = printable(draft.text(SLOT.configuredName));
  if (draft.has(SLOT.peerService)) span.peerService = labelOf(draft.text(SLOT.peerService));
  else if (span.kind === 'client' && draft.has(SLOT.envoyCluster))
    span.peerService = serviceOfCluster(draft.text(SLOT.envoyCluster));
}

/** A name wins over an IP address, wherever each stands, so that the instances behind one name are one dependency. */
function calleeAddress(draft: Draft): string {
  const host = draft.text(SLOT.host);
  const port = draft.count(SLOT.port);
  const stated = host && port > 0 ? join(hostOf(host), port) : '';
  if (stated && !hostOf(host).isIp) return stated;
  const url = draft.has(SLOT.url) && draft.utf8(SLOT.url);
  const fromUrl = url ? peerOfOrigin(url.bytes.toString('utf8', url.from, pathStart(url))) : '';
  if (fromUrl && !hostOf(fromUrl).isIp) return fromUrl;
  const header = draft.text(SLOT.hostHeader);
  const knownPort = port > 0 ? port : draft.count(SLOT.socketPort);
  const name = host && !hostOf(host).isIp ? host : header && !hostOf(header).isIp ? header : '';
  if (name) return join(hostOf(name), knownPort > 0 ? knownPort : Number(/:(\d+)$/.exec(fromUrl)?.[1] ?? -1));
  const nearest = host || header || draft.text(SLOT.socketHost) || draft.text(SLOT.socketAddress);
  return stated || fromUrl || (nearest && join(hostOf(nearest), knownPort));
}
