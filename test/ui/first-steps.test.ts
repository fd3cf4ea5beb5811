import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { launchCollector } from '../support/collector.js';
import { CHROMIUM, card, heading } from './browser.js';
import { useChromium } from './suite.js';

const run = promisify(execFile);
const INGEST_TOKEN = 'a-token-to-send-with';
/** It serves one request, which comes from a process with no agent and so makes no edge. */
const APP = `
const server = require('node:http').createServer((_, response) => response.end()).listen(0, '127.0.0.1', () => {
  const visit = ['-e', 'fetch(process.argv[1])', 'http://127.0.0.1:' + server.address().port];
  require('node:child_process').execFile(process.execPath, visit, () => server.close());
});`;

describe.skipIf(!CHROMIUM)('the page of a collector that has had no span', () => {
  const { open } = useChromium();

  it('shows commands that, run in an empty folder, bring the service onto it', async () => {
    const collector = await launchCollector({ env: { STORMGAUGE_INGEST_TOKEN: INGEST_TOKEN } });
    const folder = mkdtempSync(join(tmpdir(), 'stormgauge-first-steps-'));
    onTestFinished(() => collector.stop('SIGKILL').then(() => rmSync(folder, { recursive: true })));
    await using tab = await open(collector.url);
    const { page } = tab;
    await heading(page, 'Waiting for the first spans');
    const commands = await page.locator('pre').textContent();

    await run(process.execPath, ['src/packaging/agent.mjs', folder]);
    writeFileSync(join(folder, 'package.json'), '{}');
    writeFileSync(join(folder, 'app.js'), APP);
    await run('sh', ['-ec', commands.replace('PATH/TO', folder).replace('THE_TOKEN', INGEST_TOKEN)], {
      cwd: folder,
      env: {
        PATH: process.env.PATH,
        HOME: folder,
        npm_config_offline: 'true',
        npm_config_audit: 'false',
        npm_config_update_notifier: 'false',
        // If the commands named no working address, spans would otherwise go to the default port.
        OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.url}/not-here`,
        OTEL_NODE_RESOURCE_DETECTORS: 'env',
        STORMGAUGE_METRICS_PORT: 'off',
      },
    });

    await card(page, 'Services with no edge').getByRole('link', { name: 'my-service' }).waitFor();
    await page.getByRole('combobox').fill('my-service');
    await page.getByRole('option', { name: 'my-service Service' }).click();
    await page.getByText('It sends spans, but').waitFor();
    expect(await page.getByRole('heading', { level: 1 }).textContent()).toBe('my-service');
  });
});
