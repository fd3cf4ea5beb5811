// Puts the file's `inbound` section in front of every HTTP and gRPC server, and follows edits to it.
import { isDeepStrictEqual } from 'node:util';
import { systemClock } from '../../policy/clock.js';
import { settings } from '../config/settings.js';
import type { InboundRequest } from '../inbound/request.js';
import type { Scope } from '../scope.js';
import type * as Configured from './configured.js';
import type { InboundSettings } from './schema.js';

let section: InboundSettings | undefined;
let configured: Configured.ConfiguredDefences | undefined;

export function admitInbound(request: InboundRequest, scope: Scope) {
  const { inbound } = settings();
  // A reload that leaves this section alone keeps what has been learned.
  if (inbound !== section && !isDeepStrictEqual(inbound, section)) {
    const isOn = (inbound.shedding ?? 'off') !== 'off' || inbound.clients !== undefined;
    configured = isOn
      ? new (require('./configured.js') as typeof Configured).ConfiguredDefences(inbound)
      : undefined;
  }
  section = inbound;
  return configured?.admit(request, scope);
}

export function isDefended(): boolean {
  return configured !== undefined;
}

export function gateLimit(): number {
  return configured?.defences.limit(systemClock.nowMs()) ?? Number.POSITIVE_INFINITY;
}
