import { execFile } from 'node:child_process';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { startCollector } from '../../dist/collector/collector.js';
import { PATIENCE, startService } from '../support/agent-process.js';
import { CONTROL, operatorOf } from '../support/control.js';

let collector;
let app;
beforeAll(async () => {
  collector = await startCollector({ port: 0, env: CONTROL });
  app = await startService({
    config: 'dependencies: { db: { match: db.internal } }',
    env: { STORMGAUGE_CONTROL_URL: collector.url },
  });
  await vi.waitFor(async () => expect(await operatorOf(collector).connected()).toHaveLength(1), PATIENCE);
});
afterAll(() => Promise.all([app.stop(), collector.close()]));

const stormgauge = (line, env = CONTROL) =>
  new Promise((resolve) => {
    const args = ['dist/cli.js', ...line.split(' '), '--collector', collector.url];
    const child = execFile(process.execPath, args, { env: { USER: 'oncall', ...env } }, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout: stdout.replace(/\s+/g, ' '), stderr }),
    );
  });

it.each([
  ['', CONTROL, 'Add --yes'],
  ['--yes', {}, 'needs a token. Set STORMGAUGE_CONTROL_TOKEN'],
  ['--yes --for 25h', CONTROL, '24h at most'],
])('gives no order with "%s" and %j', async (flags, env, cause) => {
  const { code, stderr } = await stormgauge(`order stop-retries --dependency db ${flags}`.trim(), env);
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect((await operatorOf(collector).get('orders')).orders).toEqual([]);
});

it('previews, gives, lists and undoes an order, and shows it on the agent', async () => {
  const given = await stormgauge('order protect --dependency db --for 2h --reason \u001b[2Jdrill --yes');
  expect(given.stdout).toMatch(
    /^For 2 h, switch db to protect in every service\. Touches 1 connected instance\./,
  );
  const [, id] = /Order (\w+) is in force\. Applied by 1 of 1 instance/.exec(given.stdout);
  const [list, agents] = await Promise.all([stormgauge('order list'), stormgauge('agents')]);
  expect(list.stdout).toMatch(/^1 order in force\..* by oncall@\S+: \[2Jdrill State Applied by 1 of 1/);
  expect(agents.stdout).toMatch(
    new RegExp(`app: 1 instance Version .* Mode observe Calls db: protect Orders ${id}`),
  );
  expect(await stormgauge(`order undo ${id}`)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is undone'),
  });
  expect((await operatorOf(collector).order(id)).status).toBe('undone');
});
