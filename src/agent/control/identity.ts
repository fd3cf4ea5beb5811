// How this agent introduces itself. The service's name must be the one on its spans, or orders would miss it.
import { hostname } from 'node:os';
import { threadId } from 'node:worker_threads';
import { parseKeyPairsIntoRecord } from '@opentelemetry/core';
import { hostProvider } from '../telemetry/host.js';
import { serviceName } from '../telemetry/service.js';
import { VERSION } from '../version.js';
import type { Identity } from './session.js';

interface Resource {
  attributes?: Record<string, unknown>;
}

/** The API gives no way to ask. SDK 1 calls it `resource`, and SDK 2 `_resource`. */
interface Provider {
  getDelegate?(): Provider;
  resource?: Resource;
  _resource?: Resource;
}

const INSTANCE = `${hostname()}:${process.pid}${threadId ? `/${threadId}` : ''}`;

/** An application's own SDK may start at any time, with a name that is written in code. */
function hostAttributes(): Resource['attributes'] {
  const registered = hostProvider() as Provider | undefined;
  const provider = registered?.getDelegate?.() ?? registered;
  return (provider?._resource ?? provider?.resource)?.attributes;
}

export function identity(): Identity {
  const attributes = hostAttributes() ?? {
    ...parseKeyPairsIntoRecord(process.env.OTEL_RESOURCE_ATTRIBUTES),
    'service.name': serviceName(),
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
