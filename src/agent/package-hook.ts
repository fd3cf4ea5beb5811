// Applies the manifest to the application's own copies of packages, and remembers what came of each.
// `require` and every form of `import` load a CommonJS file through `Module.prototype.load`, so no loader hook is
// needed, and a file is patched before anything uses it. An adapter's code loads only with its package.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import Module, { createRequire } from 'node:module';
import { dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { contain, reportFault } from './faults.js';
import { type Adapter, ANY_VERSION, formatVersions, isWithin, packageOf } from './manifest/adapter.js';
import { ADAPTERS, FILES, PACKAGES } from './manifest/index.js';
import { onNextActivity } from './telemetry/activity.js';
import { listedIn } from './telemetry/variables.js';
import { messageOf, warnOnce } from './warn.js';

/** What became of one version of a package that the process has loaded. */
export interface AdapterReport {
  readonly adapter: string;
  /** The adapter's own package, or one of its parts. */
  readonly package: string;
  readonly version: string;
  readonly state: 'patched' | 'disabled' | 'unsupported' | 'failed';
  /** Why it is not patched, as a clause. */
  readonly reason?: string | undefined;
}

type Apply = (exports: unknown) => void;

const NODE_MODULES = `${sep}node_modules${sep}`;
const reports = new Map<string, AdapterReport>();
const versionsByFolder = new Map<string, unknown>();
/** For each file, the copies that have been patched. */
const applied = new Map<string, WeakSet<object>>();
const disabled = new Set<Adapter>();

export function adapterReports(): AdapterReport[] {
  return [...reports.values()];
}

export function hookPackages(): void {
  readDisabled();
  const prototype = Module.prototype as Module & { load(filename: string): void };
  const { load } = prototype;
  prototype.load = function (...args) {
    const apply = contain('patch', () => patchOfInstalled(args[0]));
    load.apply(this, args);
    apply?.(this.exports);
  };
  for (const [filename, module] of Object.entries(require.cache))
    if (module?.loaded) contain('patch', () => patchOfInstalled(filename))?.(module.exports);
  for (const adapter of ADAPTERS.filter((each) => !disabled.has(each)))
    contain(adapter.name, () => {
      adapter.atStart?.({ admit: (version) => admit(adapter.name, version), installedAt, importEsModule });
      for (const file of Object.keys(adapter.esModules ?? {})) loadEsModule(file);
    });
}

/** For code that a bundler plugin adds to the end of a file. `file` is a key of `FILES`. */
export function patchBundled(file: string, version: string, exports: unknown): void {
  contain('patch', () => patchOf(file, version))?.(exports);
}

function admit(name: string, version: string): boolean {
  const isAllowed = allows(name, version);
  if (isAllowed) report(name, version, 'patched');
  return isAllowed;
}

function readDisabled(): void {
  for (const name of listedIn('STORMGAUGE_DISABLE') ?? []) {
    const adapter = PACKAGES.get(name)?.adapter;
    if (adapter) disabled.add(adapter);
    else
      warnOnce(
        `disable:${name}`,
        `STORMGAUGE_DISABLE names "${name}", for which there is no adapter; ` +
          `use ${ADAPTERS.map((each) => each.name).join(', ')}.`,
      );
  }
}

function patchOfInstalled(filename: string): Apply | undefined {
  const at = filename.lastIndexOf(NODE_MODULES);
  if (at < 0) return undefined;
  const root = filename.slice(0, at + NODE_MODULES.length);
  const file = filename.slice(root.length).replaceAll(sep, '/');
  const name = packageOf(file);
  return PACKAGES.has(name) ? patchOf(file, versionIn(root + name)) : undefined;
}

function patchOf(file: string, version: string): Apply | undefined {
  const name = packageOf(file);
  const patch = allows(name, version) ? FILES.get(file)?.() : undefined;
  if (!patch) return undefined;
  return (exports) => {
    try {
      if (isFirstSight(file, exports)) patch(exports as never);
      report(name, version, 'patched');
    } catch (error) {
      report(name, version, 'failed', `patching ${file} failed: ${messageOf(error)}`);
      reportFault('patch', error);
    }
  };
}

/** `require` and `import` give an ES module's exports in two objects, so a copy is known by its first function. */
function isFirstSight(file: string, exports: unknown): boolean {
  const isEsModule = Object(exports)[Symbol.toStringTag] === 'Module';
  const copy =
    (isEsModule && Object.values(exports as object).find((each) => typeof each === 'function')) || exports;
  const seen = applied.get(file) ?? new WeakSet();
  if (seen.has(copy)) return false;
  applied.set(file, seen.add(copy));
  return true;
}

function allows(name: string, version: string): boolean {
  const known = PACKAGES.get(name);
  if (!known) return false;
  const { adapter, versions } = known;
  if (disabled.has(adapter)) report(name, version, 'disabled', 'STORMGAUGE_DISABLE names it');
  else if (isWithin(version, versions)) return true;
  else {
    const reason = `the agent supports ${name} ${formatVersions(versions)}`;
    report(name, version, 'unsupported', reason);
    warnOnce(
      `version:${adapter.name}`,
      `${name} ${version} is left alone, since ${reason}. ` +
        `Use one of those, or silence this with STORMGAUGE_DISABLE=${adapter.name}.`,
    );
  }
  return false;
}

function report(name: string, version: string, state: AdapterReport['state'], reason?: string): void {
  const key = `${name}@${version}`;
  const adapter = PACKAGES.get(name)?.adapter.name ?? name;
  if (reports.get(key)?.state !== 'failed')
    reports.set(key, { adapter, package: name, version, state, reason });
}

function versionIn(folder: string): string {
  if (!versionsByFolder.has(folder)) versionsByFolder.set(folder, packageJsonIn(folder).version);
  return String(versionsByFolder.get(folder) ?? 'unknown');
}

function packageJsonIn(folder: string): { version?: unknown; dependencies?: Record<string, unknown> } {
  const file = join(folder, 'package.json');
  // `trim` also removes a byte order mark.
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8').trim()) : {};
}

/** The `node_modules` folder in which the application would find the package. */
function rootOf(name: string): string | undefined {
  return [process.argv[1] ?? 'app', 'app']
    .flatMap((entry) => createRequire(resolve(entry)).resolve.paths(name) ?? [])
    .find((folder) => existsSync(join(folder, name)));
}

function installedAt(file: string): string | undefined {
  const name = packageOf(file);
  const root = rootOf(name);
  if (!root) return undefined;
  const version = versionIn(join(root, name));
  // The process may never load it. So an unsupported version gets a warning only if the application depends on it itself.
  const fits = isWithin(version, PACKAGES.get(name)?.versions ?? ANY_VERSION);
  if (!fits && !packageJsonIn(dirname(root)).dependencies?.[name]) return undefined;
  return allows(name, version) && existsSync(join(root, file)) ? realpathSync(join(root, file)) : undefined;
}

/** A module is evaluated once, so the copy that the agent loads first is the one that the application gets. */
function loadEsModule(file: string): void {
  const filename = installedAt(file);
  if (!filename) return;
  const url = pathToFileURL(filename).href;
  // dd-trace rewrites packages as they load. If it is yet to start, loading one now would hide that one from it.
  if (!('_ddtrace' in globalThis) && rootOf('dd-trace')) onNextActivity(() => importEsModule(url));
  else importEsModule(url);
}

function importEsModule(url: string): void {
  try {
    // This patches it at once. It also keeps the `import` below from failing a `require` of the application's.
    createRequire(url)(fileURLToPath(url));
  } catch {
    // Node cannot `require` a module that the application is still importing. The `import` below waits for it.
  }
  // A TypeScript loader gives `import` another copy than `require`.
  import(/* webpackIgnore: true */ url)
    .then((exports) => patchOfInstalled(fileURLToPath(url))?.(exports))
    .catch((error) => reportFault('patch', error));
}
