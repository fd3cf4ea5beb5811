// How this agent introduces itself. The service's name must be the one on its spans, or orders would miss it.
import { hostname } from 'node:os';
import { threadId } from 'node:worker_threads';
import { parseKeyPairsIntoRecord } from '@opentelemetry/core';
import { hostResource, hostTakesSpans } from '../telemetry/host.js';
import { serviceName } from '../telemetry/service.js';
import { VERSION } from '../version.js';
import type { Identity } from './session.js';

const INSTANCE = `${hostname()}:${process.pid}${threadId ? `/${threadId}` : ''}`;

export function identity(): Identity {
  const attributes: Record<string, unknown> = (hostTakesSpans() && hostResource()) || {
    ...parseKeyPairsIntoRecord(process.env.OTEL_RESOURCE_ATTRIBUTES),
    'service.name': serviceName(hostResource()),
  };
  return {
    'service.name': attributes['service.name']?.toString() ?? serviceName(),
    'service.namespace': attributes['service.namespace']?.toString(),
    'deployment.environment.name': (
      attributes['deployment.environment.name'] ?? attributes['deployment.environment']
    )?.toString(),
    'service.instance.id': INSTANCE,
    'telemetry.distro.name': 'stormgauge',
    'telemetry.distro.version': VERSION,
  };
}
