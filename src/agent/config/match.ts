// Which requests belong to a configured dependency: `host`, `host:port`, `*.suffix`, each with an optional path prefix.

export interface Match {
  /** Lower case. It may start with `*`. */
  readonly host: string;
  readonly port?: number | undefined;
  /** Empty, or whole segments with no trailing slash. */
  readonly pathPrefix: string;
}

export const MATCH_PATTERN =
  /^(?:([A-Za-z]+):\/\/)?(\*|(?:\*\.)?[\w.-]+|\[[\dA-Fa-f:.]+\])(?::(\d{1,5}))?(\/[^\s?#*]*)?$/;
const DEFAULT_PORTS: Record<string, number> = { http: 80, https: 443 };

export function parseMatch(text: string): Match | undefined {
  const [, scheme = '', host, port, path = ''] = MATCH_PATTERN.exec(text) ?? [];
  if (!host) return undefined;
  return {
    host: host.toLowerCase().replace(/^\[|\]$/g, ''),
    port: port ? Number(port) : DEFAULT_PORTS[scheme.toLowerCase()],
    pathPrefix: path.replace(/\/+$/, ''),
  };
}

export function matchesAddress(match: Match, host: string, port: number): boolean {
  if (match.port !== undefined && match.port !== port) return false;
  return match.host.startsWith('*') ? host.endsWith(match.host.slice(1)) : host === match.host;
}

/** `/pay` covers `/pay`, `/pay/17` and `/pay?x`, but not `/payroll`. */
export function matchesPath({ pathPrefix }: Match, path: string): boolean {
  if (pathPrefix === '') return true;
  const next = path[pathPrefix.length];
  return path.startsWith(pathPrefix) && (next === undefined || next === '/' || next === '?');
}

/** The entries of the file that match an address, the most specific first. */
export function candidatesAt<Entry extends { readonly matches: readonly Match[] }>(
  entries: readonly Entry[],
  host: string,
  port: number,
) {
  return entries
    .flatMap((configured) => configured.matches.map((match) => ({ match, configured })))
    .filter(({ match }) => matchesAddress(match, host, port))
    .sort((a, b) => bySpecificity(a.match, b.match));
}

/** By path, then by host, then by port. */
function bySpecificity(a: Match, b: Match): number {
  const hostRank = ({ host }: Match) => (host.startsWith('*') ? host.length : 1000);
  return (
    b.pathPrefix.length - a.pathPrefix.length ||
    hostRank(b) - hostRank(a) ||
    Number(b.port !== undefined) - Number(a.port !== undefined)
  );
}
