// What the agent's own spans and metrics say of the process that it runs in.
import * as resources from '@opentelemetry/resources';
import { hostResource } from '../host.js';
import { serviceName } from '../service.js';
import { listedIn } from '../variables.js';

/** None of these reaches for the network. */
const DETECTORS = {
  host: resources.hostDetector,
  os: resources.osDetector,
  serviceinstance: resources.serviceInstanceIdDetector,
  process: resources.processDetector,
  env: resources.envDetector,
};

let resource: resources.Resource | undefined;

/** An SDK may start late, with the service's name written in code. */
export function ownResource(): resources.Resource {
  resource ??= detectResource();
  const name = serviceName(hostResource());
  if (resource.attributes['service.name'] !== name)
    resource = resource.merge(resources.resourceFromAttributes({ 'service.name': name }));
  return resource;
}

function detectResource(): resources.Resource {
  // The process detector is not a default, since it exports the command line.
  const names = listedIn('OTEL_NODE_RESOURCE_DETECTORS') ?? ['env', 'host', 'serviceinstance'];
  const detected = Object.entries(DETECTORS)
    .filter(([name]) => names.includes(name) || names.includes('all'))
    .flatMap(([, detector]) => Object.entries(detector.detect().attributes ?? {}))
    // An attribute that is still pending would keep the last spans from leaving at exit.
    .filter(([, value]) => !(value instanceof Promise));
  return resources.defaultResource().merge(resources.resourceFromAttributes(Object.fromEntries(detected)));
}
