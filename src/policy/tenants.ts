/**
 * Tells one tenant's failures from an outage. The agent does not know where a request names its tenant, so it tries
 * every trait. If all of a run's failures have `x-tenant: a`, a request with `x-tenant: b` is another tenant's.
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
  /** The traits that could still tell tenants apart, each with the values that have failed. */
  private candidates: { readonly name: string; readonly values: Set<number | undefined> }[];
  failures = 1;

  constructor(first: HashedTraits) {
    this.candidates = Array.from(first, ([name, value]) => ({ name, values: new Set([value]) }));
  }

  add(traits: HashedTraits): void {
    this.failures++;
    this.candidates = this.candidates.filter(
      ({ name, values }) => values.add(traits.get(name)).size <= MOST_TENANTS,
    );
  }

  /**
   * Whether the request belongs to a tenant other than the failing ones. Its traits are costly to read, so they are
   * read only when there are enough failures to judge.
   */
  excludes(request: { readonly traits: HashedTraits }, mostTenants = MOST_TENANTS): boolean {
    const most = Math.min(mostTenants, this.failures / FAILURES_PER_TENANT);
    for (const { name, values } of this.candidates)
      if (values.size <= most && !values.has(request.traits.get(name))) return true;
    return false;
  }
}

export function hashTraits(route: string, traits: Traits = {}): HashedTraits {
  const hashed = new Map<string, number>().set('route', hashOf(route));
  for (const name in traits) if (hashed.set(name, hashOf(traits[name])).size >= MOST_TRAITS) break;
  return hashed;
}

/** FNV-1a. */
function hashOf(value: unknown): number {
  const text = typeof value === 'object' && !(value instanceof Date) ? '' : String(value).slice(-256);
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
