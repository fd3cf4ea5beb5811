// Installs packages at the ends of the ranges that the manifest claims.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PACKAGES } from '../../src/agent/manifest/index.js';
import { built, run } from './cache.js';

/** The `dependencies` of a package.json. `end` is `oldest` or `newest`. */
export function versionsAt(end, names) {
  const versionOf = ({ oldest, newest }) =>
    end === 'newest' ? newest : `${oldest}.0.0`.split('.', 3).join('.');
  return Object.fromEntries(names.map((name) => [name, versionOf(PACKAGES.get(name).versions)]));
}

/** Gives a folder in the cache, for `launch`'s `project`. */
export function install(name, dependencies) {
  const parent = mkdtempSync(join(tmpdir(), 'stormgauge-'));
  const source = join(parent, name);
  mkdirSync(source);
  writeFileSync(join(source, 'package.json'), JSON.stringify({ private: true, dependencies }));
  const npmInstall = (cwd) => run('npm', ['install', '--no-audit', '--no-fund', '--ignore-scripts'], { cwd });
  return built(source, npmInstall).finally(() => rmSync(parent, { recursive: true }));
}
