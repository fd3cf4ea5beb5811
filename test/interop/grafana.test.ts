import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { findProgram } from '../support/programs.js';
import { built, run } from './cache.js';

const go = findProgram('go');

describe.skipIf(!go)("Grafana's schemas", () => {
  let folder;
  const check = (path) => run(join(folder, 'check'), [resolve(path)]);

  beforeAll(async () => {
    folder = await built(join(__dirname, 'grafana'), (cwd) => run(go, ['build', '-o', 'check'], { cwd }));
  });

  it.each(readdirSync('dashboards').filter((file) => file.endsWith('.json')))('accept %s', async (file) => {
    expect(await check(join('dashboards', file))).toBe('valid\n');
  });

  it.each([
    ['"refresh"', '"refresch"'],
    ['"legendFormat"', '"legendFormatt"'],
    ['"graphMode"', '"graphmode"'],
    ['"fixedColor"', '"fixedColour"'],
    ['"fillOpacity": 8', '"fillOpacity": "8"'],
  ])('reject %s written as %s', async (right, wrong) => {
    const path = join(folder, 'wrong.json');
    writeFileSync(path, readFileSync('dashboards/fleet.json', 'utf8').replace(right, wrong));
    await expect(check(path)).rejects.toThrow(wrong.split('"')[1]);
  });
});
