// The agent goes into a bundle as text, which Node compiles when it is needed. A bundler that saw its code would
// replace `require`, through which the agent finds the packages that stay outside the bundle, and an ES module
// bundle has no `require` at all.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The file of the agent's package that holds all of its own code. Every entry point requires it. */
export const AGENT_FILE = 'stormgauge.js';

/** Each file runs as if the package were installed beside the service's entry. */
const LOADER = `(files) => {
  const Module = process.getBuiltinModule('node:module');
  const path = process.getBuiltinModule('node:path');
  const folder = path.resolve(process.argv[1] ?? 'app', '../node_modules/stormgauge-agent');
  const loaded = new Map();
  return function load(file) {
    if (file.endsWith('.json')) return JSON.parse(files[file]);
    if (!loaded.has(file)) {
      const unit = new Module(path.join(folder, file));
      const outside = Module.createRequire(unit.id);
      unit.require = (name) =>
        name.startsWith('.') ? load(path.posix.join(file, '..', name)) : outside(name);
      loaded.set(file, unit);
      unit._compile(files[file], unit.id);
    }
    return loaded.get(file).exports;
  };
}`;

/** What stands for `AGENT_FILE` in a bundle. `folder` is the installed package. */
export function embeddedAgent(folder: string): string {
  const vendors = readdirSync(join(folder, 'vendor')).map((name) => `vendor/${name}`);
  const files = [AGENT_FILE, 'package.json', ...vendors].map((file) => [
    file,
    readFileSync(join(folder, file), 'utf8'),
  ]);
  return `module.exports = (${LOADER})(${JSON.stringify(Object.fromEntries(files))})('${AGENT_FILE}');`;
}
