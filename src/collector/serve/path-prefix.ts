/** A reverse proxy may strip the path of `externalUrl` or pass it on. The collector answers either way. */

/** The collector's own paths begin with these, so under such a prefix the two cases cannot be told apart. */
const OWN_PATHS = /^\/(api|v1|metrics|healthz|readyz)(\/|$)/;

/** `/tools/storms`, or empty. */
export function pathPrefixOf(externalUrl: string | undefined): string {
  const prefix = externalUrl ? new URL(externalUrl).pathname.replace(/\/+$/, '') : '';
  return OWN_PATHS.test(prefix) ? '' : prefix;
}

export function withoutPrefix(url: string, prefix: string): string {
  return url.startsWith(`${prefix}/`) ? url.slice(prefix.length) : url;
}
