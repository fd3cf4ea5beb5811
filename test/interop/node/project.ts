// Packages that are too heavy, too old or too new for our own development dependencies, and the newest Node.
import { join } from 'node:path';
import { missing } from '../../support/programs.js';
import { built, run } from '../cache.js';

/** Installs the folder's package.json in the cache, and gives the copy. */
export function installed(name, then = async (_folder) => {}) {
  return built(join(__dirname, name), async (cwd) => {
    await run('npm', ['install', '--no-audit', '--no-fund', '--ignore-scripts'], { cwd });
    await then(cwd);
  });
}

/** NODE_26 names the folder that holds it. */
export function findNode26() {
  return process.env.NODE_26 ? join(process.env.NODE_26, 'node') : missing('Node 26 (in NODE_26)');
}
