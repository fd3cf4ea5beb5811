// The manifest claims a range of versions for each driver. This installs both ends, and runs the drivers' suite.
import { afterAll, beforeAll, describe } from 'vitest';
import { startServers } from '../../agent/outbound/database/servers.js';
import { DRIVERS, describeDrivers } from '../../agent/outbound/database/suite.js';
import { findNode26 } from '../node/project.js';
import { install, versionsAt } from '../range-ends.js';

const PACKAGES = DRIVERS.map((driver) => driver.package);
const SETS = [
  { name: 'oldest', dependencies: versionsAt('oldest', PACKAGES) },
  // The newest mongodb needs a newer Node than 20.
  { name: 'newest', dependencies: versionsAt('newest', PACKAGES), node: findNode26() ?? false },
  // Between the ends, these have changed the private members that the agent patches.
  { name: 'between', dependencies: { mongodb: '6.18.0', redis: '5.0.0', ioredis: '4.28.5' } },
];

let servers;
beforeAll(async () => {
  servers = await startServers();
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));

for (const { name, dependencies, node } of SETS)
  describe.skipIf(node === false)(`the ${name} versions`, () => {
    const drivers = DRIVERS.filter((driver) => driver.package in dependencies);
    describeDrivers(drivers, async () => ({
      servers,
      node,
      project: await install(`drivers-${name}`, dependencies),
    }));
  });
