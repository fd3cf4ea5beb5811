import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { describe, it } from 'vitest';
import { launch } from '../drill/launch.js';
import { listen } from '../drill/listen.js';

const DEMO = [resolve('dist/cli.js'), 'demo'];

describe.concurrent('stormgauge demo', () => {
  it('shows a storm, its alert and its cure, whatever the user has set', async ({
    expect,
    onTestFinished,
  }) => {
    const theirs = await listen(createServer(), onTestFinished);
    const folder = mkdtempSync(join(tmpdir(), 'stormgauge-demo-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const env = {
      TMPDIR: folder,
      HOME: folder,
      OTEL_EXPORTER_OTLP_ENDPOINT: theirs.url,
      OTEL_TRACES_SAMPLER: 'always_off',
      STORMGAUGE_MODE: 'off',
      STORMGAUGE_INGEST_TOKEN: 'meant-for-another-collector',
      http_proxy: theirs.url,
      NODE_USE_ENV_PROXY: '1',
    };
    const demo = launch(DEMO, onTestFinished, { cwd: folder, env });
    const [page] = await demo.printed(/http:\/\/127\.0\.0\.1:\d+\//);
    expect((await fetch(`${page}api/v1/incidents`)).status).toBe(200);

    const { code, stdout, stderr } = await demo.finished;
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toMatch(/Act 1.*ALERT.*critical, root cause db.*RESOLVED.*Act 2.*Before and after/s);
    const [, before, after] = /per user +([\d.]+)× +([\d.]+)×/.exec(stdout).map(Number);
    expect(before).toBeGreaterThan(10);
    expect(after).toBeLessThan(2);
    expect(stdout).toMatch(/Critical alerts +1 +0/);
    expect(stdout).not.toContain('\x1b');
    expect([demo.anyProcessLeft(), readdirSync(folder), theirs.sockets]).toEqual([false, [], []]);
  }, 120_000);

  it('leaves no process behind on Ctrl-C', async ({ expect, onTestFinished }) => {
    const demo = launch(DEMO, onTestFinished);
    await demo.printed(/^ +1 s /m);
    demo.pressCtrlC();
    expect(await demo.finished).toMatchObject({ code: 130, stderr: '' });
    expect(demo.anyProcessLeft()).toBe(false);
  });
});
