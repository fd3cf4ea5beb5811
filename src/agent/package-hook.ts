// Reaches the application's own copy of a CommonJS package, file by file. `require` and every form of `import`
// end in `Module.prototype.load`, so no loader hook is needed, and a file is patched before anything uses it.
import Module from 'node:module';
import { join, sep } from 'node:path';
import { contain } from './faults.js';

type Load = (this: Module, filename: string) => void;

const waiting: { suffix: string; patch: (exports: never) => void }[] = [];

/** Calls `patch` with the exports of each copy of `file`, such as `pg/lib/client.js`, loaded now or later. */
export function whenLoaded<Exports>(file: string, patch: (exports: Exports) => void): void {
  if (waiting.length === 0) watchLoads();
  const suffix = join(sep, 'node_modules', file);
  waiting.push({ suffix, patch });
  for (const [filename, module] of Object.entries(require.cache)) {
    if (module?.loaded && filename.endsWith(suffix)) contain('patch', () => patch(module.exports));
  }
}

function watchLoads(): void {
  const prototype = Module.prototype as Module & { load: Load };
  const load = prototype.load;
  prototype.load = function (...args) {
    const [filename] = args;
    load.apply(this, args);
    for (const { suffix, patch } of waiting)
      if (filename.endsWith(suffix)) contain('patch', () => patch(this.exports as never));
  };
}
