/** The process that reported a span. */
import type { Resource } from '../span.js';
import { printable } from './names.js';

export const RESOURCE_KEYS = new Set([
  'service.name',
  'service.namespace',
  'k8s.namespace.name',
  'deployment.environment.name',
  'deployment.environment',
  'service.version',
  'service.instance.id',
  'k8s.pod.name',
  'container.id',
  'host.name',
  'hostname',
  'ip',
  'process.pid',
]);

export function resourceOf(attributes: ReadonlyMap<string, string>): Resource {
  const get = (key: string) => printable(attributes.get(key)?.trim() ?? '');
  const host = get('k8s.pod.name') || get('container.id') || get('host.name') || get('hostname') || get('ip');
  return {
    service: get('service.name') || 'unknown_service',
    namespace: [...new Set([get('k8s.namespace.name'), get('service.namespace')])].filter(Boolean).join('/'),
    environment: get('deployment.environment.name') || get('deployment.environment'),
    version: get('service.version'),
    instance: get('service.instance.id') || [host, get('process.pid')].filter(Boolean).join('/'),
  };
}
