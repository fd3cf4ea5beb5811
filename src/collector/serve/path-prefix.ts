/** A reverse proxy may strip the path of `externalUrl` or pass it on. The collector answers either way. */

/**
 * A prefix that begins with one of the collector's own paths is ignored. Under `/api`, a request for `/api/v1/…` could
 * have had its prefix stripped or not.
 */
const OWN_PATHS = /^\/(api|v1|metrics|healthz|readyz)(\/|$)/;

/** `/tools/storms`, or empty. */
export function pathPrefixOf(externalUrl: string | undefined): string {
  const prefix = externalUrl ? new URL(externalUrl).pathname.replace(/\/+$/, '') : '';
  return OWN_PATHS.test(prefix) ? '' : prefix;
}

export function withoutPrefix(url: string, prefix: string): string {
  return url.startsWith(`${prefix}/`) ? url.slice(prefix.length) : url;
}
