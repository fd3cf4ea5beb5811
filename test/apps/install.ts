// Installs the applications' packages, which are kept between runs, and the agent as it is packed today.
import { readdirSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { built, run } from '../interop/cache.js';
import { missing } from '../support/programs.js';

const ROOT = join(import.meta.dirname, '../..');
/** No install script runs: none is needed, and some download binaries or report the install. */
const QUIETLY = ['--ignore-scripts', '--no-audit', '--no-fund', '--no-update-notifier'];

export default async function install({ provide }) {
  const isNewEnough = Number.parseInt(process.versions.node, 10) >= 22;
  const nodeFolder =
    process.env.NODE_24 ??
    (isNewEnough ? join(process.execPath, '..') : missing('Node 22 or later (or NODE_24)'));
  if (!nodeFolder) return;
  const env = { ...process.env, PATH: nodeFolder + delimiter + process.env.PATH };
  const npm = (cwd, ...args) => run('npm', [...args, ...QUIETLY], { cwd, env });
  const folder = await built(join(ROOT, 'test/apps/workspace'), (cwd) => npm(cwd, 'ci'), [
    'package-lock.json',
  ]);

  await run(process.execPath, ['src/packaging/agent.mjs', folder], { cwd: ROOT });
  const tarball = readdirSync(folder).find((name) => name.endsWith('.tgz'));
  rmSync(join(folder, 'node_modules/stormgauge-agent'), { recursive: true, force: true });
  await npm(folder, 'install', '--no-save', `./${tarball}`);
  rmSync(join(folder, tarball));
  provide('workspace', { folder, node: join(nodeFolder, 'node') });
}
