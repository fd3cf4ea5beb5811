import type { Resource } from '../../traces/span.js';
import type { LimitHits } from '../results.js';
import { NO_SCOPE, OTHER, Service, type ServiceScope, UNTRACED } from './service.js';

/** Keeps one copy of each service. Those of one name in different namespaces or environments are different. */
export class Services {
  readonly other = new Service(0, OTHER, NO_SCOPE);
  readonly untracedCaller = new Service(1, UNTRACED, NO_SCOPE).endpoint('');
  tracedCount = 0;
  private untracedCount = 0;
  private nextId = 2;
  private readonly byPlainName = new Map<string, Service[]>();

  /** `limit` applies to traced services and to the others separately, so that neither crowds out the other. */
  constructor(
    private readonly limit: number,
    private readonly limitHits: LimitHits,
  ) {}

  all(): Service[] {
    return [...this.byPlainName.values()].flat();
  }

  /** The service that reports spans with this resource. */
  traced(resource: Resource): Service {
    const name = resource.service || 'unknown_service';
    const scope = { namespace: resource.namespace || '', environment: resource.environment || '' };
    const namesakes = this.byPlainName.get(name) ?? [];
    const known = namesakes.find((service) => service.traced && sameScope(service.scope, scope));
    if (known) return known;
    if (this.tracedCount >= this.limit) return this.overflow();
    const named = namesakes.find((service) => !service.traced && mayMeet(service.scope, scope));
    if (named) this.untracedCount--;
    const service = named ?? this.add(name, scope);
    service.scope = scope;
    service.traced = true;
    this.tracedCount++;
    this.qualify(name);
    return service;
  }

  /** The service that a caller means by this name: of several, the one in its environment, then in its namespace. */
  find(name: string, caller: ServiceScope): Service | null {
    if (name === OTHER) return this.other;
    const namesakes = this.byPlainName.get(name);
    let nearest: Service | null = null;
    for (const service of namesakes ?? [])
      if (
        mayMeet(service.scope, caller) &&
        (!nearest || nearness(service, caller) > nearness(nearest, caller))
      )
        nearest = service;
    return nearest;
  }

  /** Like `find`, but adds a new service. A callee that sends no spans is taken to be in its caller's environment. */
  named(name: string, caller: ServiceScope): Service {
    const scope = caller.environment ? { namespace: '', environment: caller.environment } : NO_SCOPE;
    const known = this.find(name, caller);
    if (known) {
      if (!known.traced && known !== this.other && !known.scope.environment) known.scope = scope;
      return known;
    }
    if (this.untracedCount >= this.limit) return this.overflow();
    this.untracedCount++;
    const service = this.add(name, scope);
    this.qualify(name);
    return service;
  }

  /** Forgets the endpoints that were last used before this time, and then the services that have nothing left. */
  expire(beforeMs: number, hasSites: (service: Service) => boolean): void {
    for (const service of this.all()) {
      for (const endpoint of service.endpoints.values())
        if (endpoint.usedAtMs < beforeMs) service.endpoints.delete(endpoint.operation);
      if (service.endpoints.size > 0 || hasSites(service)) continue;
      const rest = this.byPlainName.get(service.plainName)?.filter((other) => other !== service) ?? [];
      if (rest.length > 0) this.byPlainName.set(service.plainName, rest);
      else this.byPlainName.delete(service.plainName);
      if (service.traced) this.tracedCount--;
      else this.untracedCount--;
    }
  }

  private add(name: string, scope: ServiceScope): Service {
    const service = new Service(this.nextId++, name, scope);
    this.byPlainName.set(name, [...(this.byPlainName.get(name) ?? []), service]);
    return service;
  }

  /** Renames all the namesakes and not only the newcomer, so that no name depends on who was seen first. */
  private qualify(name: string): void {
    const namesakes = this.byPlainName.get(name) ?? [];
    const differ = (part: keyof ServiceScope) => new Set(namesakes.map(({ scope }) => scope[part])).size > 1;
    const [byNamespace, byEnvironment] = [differ('namespace'), differ('environment')];
    for (const service of namesakes) {
      const { namespace, environment } = service.scope;
      const prefix = byNamespace && namespace ? `${namespace}/` : '';
      service.name = prefix + name + (byEnvironment && environment ? ` (${environment})` : '');
    }
  }

  private overflow(): Service {
    this.limitHits.services++;
    return this.other;
  }
}

function sameScope(a: ServiceScope, b: ServiceScope): boolean {
  return a.namespace === b.namespace && a.environment === b.environment;
}

/** Calls cross namespaces, but not environments. */
function mayMeet(a: ServiceScope, b: ServiceScope): boolean {
  return a.environment === b.environment || !a.environment || !b.environment;
}

function nearness({ scope }: Service, caller: ServiceScope): number {
  return 2 * Number(scope.environment === caller.environment) + Number(scope.namespace === caller.namespace);
}
