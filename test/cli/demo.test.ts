import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { describe, it, vi } from 'vitest';
import { launch } from '../drill/launch.js';
import { listen } from '../drill/listen.js';
import { CHROMIUM, launchChromium, openTab } from '../ui/browser.js';

const DEMO = [resolve('dist/cli.js'), 'demo'];

describe('stormgauge demo', () => {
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
    const demo = launch([...DEMO, '--wait', '0'], onTestFinished, { cwd: folder, env });
    const [page] = await demo.printed(/http:\/\/127\.0\.0\.1:\d+\//);
    expect((await fetch(`${page}api/v1/incidents`)).status).toBe(200);

    const { code, stdout, stderr } = await demo.finished;
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toMatch(
      /Act 1.*ALERT.*critical, root cause db.*Retried by.*clients\.ts:\d+.*demo orders.*RESOLVED.*Act 2.*Act 3.*Before and after/s,
    );
    const [, before, ordered, after] = /per user +([\d.]+)× +([\d.]+)× +([\d.]+)×/.exec(stdout).map(Number);
    // A busy machine builds the storm more slowly.
    expect(before).toBeGreaterThan(3);
    expect(Math.max(ordered, after)).toBeLessThan(2);
    expect(stdout).toMatch(/pause, protect served 10 of 10 users/);
    expect(stdout).toMatch(/Critical alerts +1 +0/);
    expect(stdout).not.toContain('\x1b');
    expect([demo.anyProcessLeft(), readdirSync(folder), theirs.sockets]).toEqual([false, [], []]);
  }, 180_000);

  it.skipIf(!CHROMIUM)(
    'lets one click on the incident stop the storm, which comes back on undo and when an order lapses',
    async ({ expect, onTestFinished }) => {
      const browser = await launchChromium();
      onTestFinished(() => browser.close());
      const demo = launch([...DEMO, '--wait', '120'], onTestFinished);
      const [link, origin, token] = await demo.printed(/(http:\S+)\/#\/incidents\/\S+control-token=(\S+)/);
      const { page, faults } = await openTab(browser, link);
      /** Each row is one second, and ends with the db's load per user. */
      const loadSettles = (note, isRight) =>
        vi.waitFor(() => {
          const text = demo.output.stdout.split(note)[1]?.split('is healed')[0] ?? '';
          const loads = [...text.matchAll(/^ +\d+ s .* ([\d.]+)×/gm)].map(([, load]) => Number(load));
          const mean = loads.slice(-3).reduce((sum, load) => sum + load, 0) / 3;
          expect(loads.length >= 3 && isRight(mean), demo.output.stdout).toBe(true);
        }, 25_000);

      await page.getByRole('button', { name: 'Stop retries to db' }).click();
      await page.getByLabel('Your name').fill('on call');
      await page.keyboard.press('Enter');
      await loadSettles('Your order', (load) => load > 0.9 && load <= 1.1);

      await page.getByRole('button', { name: /^Undo/ }).click();
      await loadSettles('is undone', (load) => load > 4);

      const { status } = await fetch(`${origin}/api/v1/orders`, {
        method: 'POST',
        headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
        body: JSON.stringify({ action: 'stop-retries', dependency: 'db', forMs: 4000 }),
      });
      expect(status).toBe(201);
      await loadSettles('has lapsed', (load) => load > 4);
      expect(faults).toEqual([]);
      demo.pressCtrlC();
      await demo.finished;
    },
    120_000,
  );

  it('serves its page on the port given, and leaves no process behind on Ctrl-C', async ({
    expect,
    onTestFinished,
  }) => {
    const server = createServer();
    const { port } = await listen(server, onTestFinished);
    const args = [...DEMO, '--keep', '--port', String(port)];
    expect(await launch(args, onTestFinished).finished).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/is taken.*--port/),
    });
    await once(server.close(), 'close');

    const demo = launch(args, onTestFinished);
    await demo.printed(/^ +1 s /m);
    expect((await fetch(`http://127.0.0.1:${port}/api/v1/incidents`)).status).toBe(200);
    demo.pressCtrlC();
    expect(await demo.finished).toMatchObject({ code: 130, stderr: '' });
    expect(demo.anyProcessLeft()).toBe(false);
  });
});
