// At both ends of its range, a package must have a file for each of its adapter's patches, and take them all.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { ADAPTERS } from '../../src/agent/manifest/index.js';
import { launch } from '../support/agent-process.js';
import { findNode26 } from './node/project.js';
import { install, versionsAt } from './range-ends.js';

const node = findNode26();
const PATCHING = ADAPTERS.filter(({ kind, files, esModules }) => kind !== 'proxy' && (files || esModules));

describe.skipIf(!node).for(['oldest', 'newest'])('the %s version', (end) => {
  let project;
  beforeAll(async () => {
    project = await install(
      `adapters-${end}`,
      versionsAt(
        end,
        PATCHING.map(({ name }) => name),
      ),
    );
  });

  it.for(PATCHING)('of $name is patched', async ({ name, files, esModules }) => {
    // Files that have the same patch are the same file in different versions.
    const declared = Object.entries({ ...files, ...esModules });
    const present = declared.filter(([file]) => existsSync(join(project, 'node_modules', file)));
    const patchesOf = (entries) => new Set(entries.map(([, load]) => String(load)));
    expect(patchesOf(present)).toEqual(patchesOf(declared));

    const app = `require('${name}');
      const hook = require('./node_modules/stormgauge/dist/agent/package-hook.js');
      console.log(...new Set(hook.adapterReports().filter(({ adapter }) => adapter === '${name}').map(({ state }) => state)));`;
    const { exited, output, warnings } = launch({ files: { 'app.cjs': app }, project, node });
    await exited;
    expect([output.stdout, warnings().filter((line) => line.includes('fault'))], output.stderr).toEqual([
      'patched\n',
      [],
    ]);
  });
});
