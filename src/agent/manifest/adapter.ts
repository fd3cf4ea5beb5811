// What an adapter declares about itself. The agent, `doctor`, the bundler plugins and a test of the docs all read
// these declarations, so they load none of the adapter's code.

/** Both ends are included. `newest` may be cut short: `8` takes in every 8.x.y. */
export interface Versions {
  readonly oldest: string;
  readonly newest: string;
}

/** For an adapter that relies on nothing private. */
export const ANY_VERSION: Versions = { oldest: '0', newest: 'Infinity' };

/** Changes a file's exports in place. */
export type Patch = (exports: never) => void;

/**
 * Keys are paths below `node_modules`, such as `pg/lib/client.js`. Each value loads that file's patch, and is called
 * only when the file loads, so a service pays at start-up only for the clients that it uses.
 */
type Patches = Readonly<Record<string, () => Patch>>;

export interface Adapter {
  /** The package that an application installs. `STORMGAUGE_DISABLE` takes this name. */
  readonly name: string;
  /** A `server` adapter only names routes, and a `proxy` adapter only extends that of `node:http`. */
  readonly kind: 'client' | 'queue' | 'server' | 'proxy';
  /** Claim only what a test runs at both ends. Any other version is left alone. */
  readonly versions: Versions;
  /** Packages that it depends on and that hold some of the files, such as `pg-pool`. */
  readonly parts?: Readonly<Record<string, Versions>>;
  /** Patched as they load. A file that only some versions have is simply never seen in the others. */
  readonly files?: Patches;
  /** No hook sees an ES module load, so the agent loads these itself at start-up, if they are installed. */
  readonly esModules?: Patches;
  /** For what needs no file, such as a subscription to a diagnostics channel. It runs in every process. */
  readonly atStart?: (hook: PackageHook) => void;
}

export interface PackageHook {
  /** Whether the adapter may work on this version of its package. Either way, the answer is reported. */
  admit(version: string): boolean;
  /** The path of one of its files, if the application has a version of the package that the adapter takes. */
  installedAt(file: string): string | undefined;
  /** Loads and patches one of its files that is an ES module, given as a `file:` URL. */
  importEsModule(url: string): void;
}

export function isWithin(version: string, { oldest, newest }: Versions): boolean {
  return compare(version, oldest) >= 0 && compare(version, newest) <= 0;
}

/** Compares as many numbers as `bound` has. What is not a version gives NaN, and so is within no range. */
function compare(version: string, bound: string): number {
  const numbers = version.split('.').map((part) => Number.parseInt(part, 10));
  const differences = bound.split('.').map((part, index) => Number(numbers[index]) - Number(part));
  return differences.find((difference) => difference !== 0) ?? 0;
}

/** As the docs and warnings write it: `8.0.3 to 8`, or just `3`. */
export function formatVersions({ oldest, newest }: Versions): string {
  return oldest === newest ? oldest : `${oldest} to ${newest}`;
}

/** `@redis/client/dist/index.js` is in `@redis/client`. */
export function packageOf(file: string): string {
  return file.split('/', file.startsWith('@') ? 2 : 1).join('/');
}
