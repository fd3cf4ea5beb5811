import type { Resource } from '../../traces/span.js';
import type { Deployment } from '../activity.js';

const MAX_INSTANCES = 20_000;
const KEPT_MS = 600_000;

type Instances = Map<string, Deployment['instances'][number]>;

/** Which versions and instances of each service have sent spans lately. */
export class Deployments {
  private readonly services = new Map<string, Map<string, Instances>>();
  private size = 0;

  note(service: string, { version, instance }: Resource, nowMs: number): void {
    const versions = this.services.get(service) ?? new Map<string, Instances>();
    const instances: Instances = versions.get(version) ?? new Map();
    const known = instances.get(instance);
    if (known) known.lastSeenMs = nowMs;
    else if (this.size < MAX_INSTANCES) {
      instances.set(instance, { firstSeenMs: nowMs, lastSeenMs: nowMs });
      this.services.set(service, versions.set(version, instances));
      this.size++;
    }
  }

  snapshot(services: Iterable<string> = this.services.keys()): Deployment[] {
    return [...services].flatMap((service) =>
      [...(this.services.get(service) ?? [])].map(([version, instances]) => ({
        service,
        version,
        instances: [...instances.values()],
      })),
    );
  }

  expire(nowMs: number): void {
    for (const [service, versions] of this.services) {
      for (const [version, instances] of versions) {
        for (const [id, { lastSeenMs }] of instances)
          if (nowMs - lastSeenMs > KEPT_MS && instances.delete(id)) this.size--;
        if (instances.size === 0) versions.delete(version);
      }
      if (versions.size === 0) this.services.delete(service);
    }
  }
}
