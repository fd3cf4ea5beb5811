import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, it } from 'vitest';
import { formatVersions, isWithin, packageOf } from '../../src/agent/manifest/adapter.js';
import { ADAPTERS, PACKAGES } from '../../src/agent/manifest/index.js';

it.each([
  ['8.0.2', false],
  ['8.0.3', true],
  ['8.10.0', true],
  ['9.99.1-rc.1', true],
  ['10.0.0-beta.1', false],
  ['unknown', false],
])('places version %s in 8.0.3 to 9: %s', (version, expected) => {
  expect(isWithin(version, { oldest: '8.0.3', newest: '9' })).toBe(expected);
});

it('has a patch for each file, in a package whose versions it declares', () => {
  const { FILES } = createRequire(__filename)('../../dist/agent/manifest/index.js');
  const broken = [...FILES].filter(
    ([file, load]) => typeof load() !== 'function' || !PACKAGES.has(packageOf(file)),
  );
  expect(broken).toEqual([]);
});

it('takes in the versions that the tests run', () => {
  const outside = ADAPTERS.filter(({ name, versions }) => {
    const file = `node_modules/${name}/package.json`;
    return existsSync(file) && !isWithin(JSON.parse(readFileSync(file, 'utf8')).version, versions);
  });
  expect(outside).toEqual([]);
});

it('is what the tables in docs/clients.md say', () => {
  const rows = readFileSync('docs/clients.md', 'utf8').matchAll(/^\| `([^`]+)`[^|]*\| (\d[^|]*) \|/gm);
  const declared = ADAPTERS.filter(({ kind }) => kind !== 'proxy');
  expect(Object.fromEntries([...rows].map(([, name, versions]) => [name, versions]))).toEqual(
    Object.fromEntries(declared.map(({ name, versions }) => [name, formatVersions(versions)])),
  );
});
