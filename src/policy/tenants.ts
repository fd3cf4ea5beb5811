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

export class FailingTenants {
  private readonly values = new Map<string, Set<number | undefined>>();

  constructor(first: HashedTraits) {
    for (const [name, value] of first) this.values.set(name, new Set([value]));
  }

  add(traits: HashedTraits): void {
    for (const [name, values] of this.values)
      if (values.add(traits.get(name)).size > MOST_TENANTS) this.values.delete(name);
  }

  /** With `most` at 1, only traits on which all the failures agree can exclude a request. */
  excludes(traits: HashedTraits, most = MOST_TENANTS): boolean {
    for (const [name, values] of this.values)
      if (values.size <= most && !values.has(traits.get(name))) return true;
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
