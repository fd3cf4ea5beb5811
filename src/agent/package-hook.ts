// Reaches the application's own copy of a CommonJS package, file by file. `require` and every form of `import`
// end in `Module.prototype.load`, so no loader hook is needed, and a file is patched before anything uses it.
import Module from 'node:module';
import { join, sep } from 'node:path';
import { contain } from './faults.js';

type Load = (this: Module, filename: string) => void;

const packages = new Set<{ folder: string; install: () => void }>();
const files: { suffix: string; patch: (exports: never) => void }[] = [];
let isWatching = false;

/** Calls `install` once, just before the package's first file runs, or now if one has. */
export function whenPackageLoads(name: string, install: () => void): void {
  watchLoads();
  const folder = join(sep, 'node_modules', name, sep);
  if (Object.keys(require.cache).some((filename) => filename.includes(folder))) install();
  else packages.add({ folder, install });
}

/** Calls `patch` with the exports of each copy of `file`, such as `pg/lib/client.js`, loaded now or later. */
export function whenLoaded<Exports>(file: string, patch: (exports: Exports) => void): void {
  watchLoads();
  const suffix = join(sep, 'node_modules', file);
  files.push({ suffix, patch });
  for (const filename of Object.keys(require.cache)) {
    const module = filename.endsWith(suffix) ? require.cache[filename] : undefined;
    if (module?.loaded) contain('patch', () => patch(module.exports));
  }
}

function watchLoads(): void {
  if (isWatching) return;
  isWatching = true;
  const prototype = Module.prototype as Module & { load: Load };
  const load = prototype.load;
  prototype.load = function (...args) {
    const [filename] = args;
    for (const awaited of packages)
      if (filename.includes(awaited.folder) && packages.delete(awaited)) contain('patch', awaited.install);
    load.apply(this, args);
    for (const { suffix, patch } of files)
      if (filename.endsWith(suffix)) contain('patch', () => patch(this.exports as never));
  };
}
