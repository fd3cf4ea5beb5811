import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, it } from 'vitest';
import { startCollector } from '../../dist/collector/collector.js';
import { SILENT } from '../../dist/collector/log.js';
import { launchCollector } from '../support/collector.js';
import { exportOf, spanWith } from '../support/exports.js';
import { startReceiver } from '../support/receiver.js';

const CLI = join(__dirname, '../../dist/cli.js');
const folder = mkdtempSync(join(tmpdir(), 'stormgauge-collect-'));
afterAll(() => rmSync(folder, { recursive: true }));

function collect(...args) {
  return new Promise((resolve) => {
    const options = { cwd: folder, env: { HOME: folder }, timeout: 50_000 };
    execFile(process.execPath, [CLI, 'collect', '--port', '0', ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

async function takenPort(onTestFinished) {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address().port;
}

describe.concurrent('stormgauge collect', () => {
  it('names a taken port and the flag that changes it', async ({ expect, onTestFinished }) => {
    const port = await takenPort(onTestFinished);
    expect(await collect('--grpc-port', String(port))).toMatchObject({
      code: 2,
      stderr: `error: Port ${port} on 127.0.0.1 is taken. Stop what is using it, or choose another with --grpc-port.\n`,
    });
  });

  it('starts without gRPC, and says so, if only its default port is taken', async ({
    expect,
    onTestFinished,
  }) => {
    const warnings = [];
    const log = { ...SILENT, warn: (_, message) => warnings.push(message) };
    const collector = await startCollector({
      port: 0,
      grpcPort: { preferred: await takenPort(onTestFinished) },
      log,
    });
    await collector.close();
    expect([collector.grpcPort, warnings]).toEqual([null, ['OTLP/gRPC is off']]);
  });

  it('gives the line and key of each mistake in its configuration', async ({ expect }) => {
    writeFileSync(join(folder, 'bad.yml'), '\ufefflimits:\r\n  spnas: 5\r\n  requestBytes: lots\r\n');
    const { code, stderr } = await collect('--config', 'bad.yml');
    expect(code).toBe(2);
    expect(stderr).toContain('bad.yml:2: limits.spnas: unknown key. Did you mean "spans"?');
    expect(stderr).toContain('bad.yml:3: limits.requestBytes: expected a size');
  });

  it('sends a test alert and exits', async ({ expect, onTestFinished }) => {
    const receiver = await startReceiver();
    onTestFinished(() => receiver.stop());
    expect(await collect('--test-alert', '--webhook', receiver.url)).toMatchObject({
      code: 0,
      stdout: 'webhook: delivered\n',
    });
    expect(receiver.requests.map(({ body }) => body.status)).toEqual(['firing', 'resolved']);
  });

  it.for([
    ['takes the Ctrl-C that npx passes on for the first one, and drains', { npm_execpath: 'npm' }, 0],
    ['ends at once on a second Ctrl-C', {}, 130],
  ])('%s', async ([, env, code], { expect, onTestFinished }) => {
    const collector = await launchCollector({ env, settings: { lingerTime: '2s' } });
    onTestFinished(() => void collector.stop('SIGKILL'));
    collector.process.kill('SIGINT');
    await expect.poll(() => collector.logs.at(-1).msg, { interval: 5, timeout: 20_000 }).toBe('draining');
    expect(await collector.stop('SIGINT')).toBe(code);
  });

  it('on SIGTERM finishes the export under way, sheds new ones, serves its last counts and exits 0', async ({
    expect,
    onTestFinished,
  }) => {
    const collector = await launchCollector({ settings: { lingerTime: '3s' } });
    onTestFinished(() => void collector.stop('SIGKILL'));
    const poll = (read) => expect.poll(read, { timeout: 20_000 });
    const body = exportOf({ orders: [spanWith()] });
    const underWay = request(`${collector.url}/v1/traces`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
    });
    underWay.write(body.slice(0, 10));
    await poll(() => collector.metric('stormgauge_collector_inflight_bytes')).toBe(10);

    const stopped = collector.stop();
    await poll(async () => (await fetch(`${collector.url}/readyz`)).status).toBe(503);
    expect((await collector.send(body)).status).toBe(503);
    const [response] = await once(underWay.end(body.slice(10)), 'response');
    expect(response.statusCode).toBe(200);
    await poll(() => collector.metric('stormgauge_edge_attempts_total')).toBe(1);
    expect([await stopped, collector.logs.at(-1).msg, collector.stderr()]).toEqual([0, 'stopped', '']);
  });
});
