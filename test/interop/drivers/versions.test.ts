// The manifest claims a range of versions for each driver. This installs both ends, and runs the drivers' suite.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { PACKAGES } from '../../../src/agent/manifest/index.js';
import { startServers } from '../../agent/outbound/database/servers.js';
import { DRIVERS, describeDrivers } from '../../agent/outbound/database/suite.js';
import { built, run } from '../cache.js';
import { findNode26 } from '../node/project.js';

const versionsAt = (pick) =>
  Object.fromEntries(DRIVERS.map((driver) => [driver.package, pick(PACKAGES.get(driver.package).versions)]));

const SETS = [
  { name: 'oldest', dependencies: versionsAt(({ oldest }) => `${oldest}.0.0`.split('.', 3).join('.')) },
  // The newest mongodb needs a newer Node than 20.
  { name: 'newest', dependencies: versionsAt(({ newest }) => newest), node: findNode26() ?? false },
  // Between the ends, these have changed the private members that the agent patches.
  { name: 'between', dependencies: { mongodb: '6.18.0', redis: '5.0.0', ioredis: '4.28.5' } },
];

async function install(name, dependencies) {
  const parent = mkdtempSync(join(tmpdir(), 'stormgauge-'));
  const source = join(parent, `drivers-${name}`);
  mkdirSync(source);
  writeFileSync(join(source, 'package.json'), JSON.stringify({ private: true, dependencies }));
  const npmInstall = (cwd) => run('npm', ['install', '--no-audit', '--no-fund', '--ignore-scripts'], { cwd });
  return built(source, npmInstall).finally(() => rmSync(parent, { recursive: true }));
}

let servers;
beforeAll(async () => {
  servers = await startServers();
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));

for (const { name, dependencies, node } of SETS)
  describe.skipIf(node === false)(`the ${name} versions`, () => {
    const drivers = DRIVERS.filter((driver) => driver.package in dependencies);
    describeDrivers(drivers, async () => ({ servers, node, project: await install(name, dependencies) }));
  });
