/**
 * Whose failures are these? Nobody tells us where a request names its tenant, so every trait is tried. If a run of
 * failures shows only a few values of some trait, a request with another value belongs to another tenant.
 */

/** Path segments, query values, headers or parameters, by name. */
export type Traits = Readonly<Record<string, unknown>>;
/** Hashed, since a value may be a credential. */
export type HashedTraits = ReadonlyMap<string, number>;

const MOST_TRAITS = 40;
/** A trait with more failing values than this is an item's id, or the failures are everyone's. */
const MOST_TENANTS = 4;
/** With fewer failures for each value, the few values seen may be chance. */
const FAILURES_PER_TENANT = 4;

export class FailingTenants {
  private readonly values = new Map<string, Set<number | undefined>>();
  failures = 1;

  constructor(first: HashedTraits) {
    for (const [name, value] of first) this.values.set(name, new Set([value]));
  }

  add(traits: HashedTraits): void {
    this.failures++;
    for (const [name, values] of this.values)
      if (values.add(traits.get(name)).size > MOST_TENANTS) this.values.delete(name);
  }

  /** Reading a request's traits is costly, so they are asked for only when there are enough failures to judge. */
  excludes(request: { readonly traits: HashedTraits }, mostTenants = MOST_TENANTS): boolean {
    const most = Math.min(mostTenants, this.failures / FAILURES_PER_TENANT);
    for (const [name, values] of this.values)
      if (values.size <= most && !values.has(request.traits.get(name))) return true;
    return false;
  }
}

export function hashTraits(traits: Traits): HashedTraits {
  const pairs = Object.entries(traits).slice(0, MOST_TRAITS);
  return new Map(pairs.map(([name, value]) => [name, hashOf(value)]));
}

/** FNV-1a. */
function hashOf(value: unknown): number {
  const text = typeof value === 'object' && !(value instanceof Date) ? '' : String(value).slice(-256);
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
